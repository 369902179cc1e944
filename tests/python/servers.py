"""Servers for the tests of the stores. Each listens on loopback only, and has dummy keys."""

import contextlib
import json
import os
import random
import signal
import socket
import subprocess
import sys
import threading
import time

HOST = "127.0.0.1"
KEY_ID, SECRET = "AKIADUMMYKEYID", "dummy-secret-of-the-tests"
BUCKET = "arrays"
START_SECONDS = 180


def free_ports(count):
    """Ports below the range that the system hands out, so that no client takes one meanwhile."""
    found = []
    for port in random.SystemRandom().sample(range(10_000, 22_000), 1000):
        # SeaweedFS also listens 10,000 above each port.
        with contextlib.suppress(OSError), socket.socket() as low, socket.socket() as high:
            low.bind((HOST, port))
            high.bind((HOST, port + 10_000))
            found.append(port)
        if len(found) == count:
            return found
    raise AssertionError("no free ports")


class Server:
    """A process, which can be killed and started again."""

    def __init__(self, command, log, is_ready, **options):
        self.command, self.log, self.is_ready, self.options = command, log, is_ready, options
        self.process = None

    def start(self):
        with open(self.log, "wb") as log:
            self.process = subprocess.Popen(
                list(map(str, self.command)), stdout=log, stderr=log, **self.options
            )

    def wait_until_ready(self):
        deadline = time.monotonic() + START_SECONDS
        while not self.is_ready():
            is_starting = self.process.poll() is None and time.monotonic() < deadline
            assert is_starting, self.log.read_text(errors="replace")[-3000:]
            time.sleep(0.1)

    def kill(self):
        if self.process:
            self.process.send_signal(signal.SIGKILL)
            self.process.wait()


class Store:
    """What a test needs of a store: its URLs, its variables, and the server that holds its data."""

    def __init__(self, root, variables, servers, port):
        self.root, self.variables, self.servers, self.port = root, variables, servers, port

    def restart(self):
        self.stop()
        for server in self.servers:
            server.start()
            server.wait_until_ready()

    def stop(self):
        for server in self.servers:
            server.kill()


def s3_variables(port):
    return {
        "AWS_ENDPOINT_URL": f"http://{HOST}:{port}",
        "AWS_ACCESS_KEY_ID": KEY_ID,
        "AWS_SECRET_ACCESS_KEY": SECRET,
    }


def s3_client(port):
    """Amazon's own client, to see what ndweave did."""
    import boto3
    import botocore.config

    return boto3.client(
        "s3",
        endpoint_url=f"http://{HOST}:{port}",
        aws_access_key_id=KEY_ID,
        aws_secret_access_key=SECRET,
        region_name="us-east-1",
        config=botocore.config.Config(retries={"total_max_attempts": 1}, read_timeout=10),
    )


def s3_store(command, folder, port):
    from botocore.exceptions import BotoCoreError, ClientError

    client = s3_client(port)

    def is_ready():
        with contextlib.suppress(BotoCoreError, ClientError):
            with contextlib.suppress(ClientError):
                client.create_bucket(Bucket=BUCKET)
            client.put_object(Bucket=BUCKET, Key="ready", Body=bytes(100_000))
            return True

    server = Server(command, folder / "log", is_ready, cwd=folder)
    return Store(f"s3://{BUCKET}", s3_variables(port), [server], port)


def moto(folder):
    [port] = free_ports(1)
    return s3_store([sys.executable, "-m", "moto.server", "-H", HOST, "-p", port], folder, port)


def seaweedfs(folder, services):
    credentials = [{"accessKey": KEY_ID, "secretKey": SECRET}]
    identity = {"name": "tests", "credentials": credentials, "actions": ["Admin", "Read", "Write"]}
    (folder / "s3.json").write_text(json.dumps({"identities": [identity]}))
    names = ["master", "volume", "filer", "s3"]
    ports = dict(zip(names, free_ports(len(names)), strict=True))
    command = [services / "seaweedfs" / "bin" / "weed", "server", "-s3", "-s3.config=s3.json"]
    command += [f"-dir={folder}", f"-ip={HOST}", f"-ip.bind={HOST}", "-master.telemetry=false"]
    command += ["-master.volumeSizeLimitMB=256", "-volume.max=30", "-s3.port.iceberg=0"]
    command += [f"-{name}.port={port}" for name, port in ports.items()]
    return s3_store(command, folder, ports["s3"])


def hdfs(folder, services):
    port, *others = free_ports(5)
    addresses = ["namenode.http-address", "datanode.address", "datanode.ipc.address"]
    addresses += ["datanode.http.address"]
    settings = {
        "core": {"fs.defaultFS": f"hdfs://{HOST}:{port}", "hadoop.tmp.dir": folder / "data"},
        "hdfs": {
            "dfs.replication": 1,
            "dfs.blocksize": 8 << 20,
            "dfs.webhdfs.enabled": "false",
            "dfs.datanode.hostname": HOST,
            "dfs.namenode.datanode.registration.ip-hostname-check": "false",
            "dfs.namenode.safemode.extension": 0,
            **{f"dfs.{name}": f"{HOST}:{n}" for name, n in zip(addresses, others, strict=True)},
        },
    }
    for site, values in settings.items():
        text = "".join(
            f"<property><name>{name}</name><value>{value}</value></property>"
            for name, value in values.items()
        )
        (folder / f"{site}-site.xml").write_text(f"<configuration>{text}</configuration>")
    for name in ("hdfs", "datanode", "static"):
        (folder / "webapps" / name).mkdir(parents=True)
    (folder / "log4j.properties").write_text(
        "log4j.rootLogger=INFO,out\nlog4j.appender.out=org.apache.log4j.ConsoleAppender\n"
        "log4j.appender.out.layout=org.apache.log4j.SimpleLayout\n"
    )
    (folder / "hosts").write_text(f"{HOST} localhost {socket.gethostname()}\n")
    java = ["java", "-cp", f"{folder}{os.pathsep}{services / 'hdfs' / '*'}", "-Xmx512m"]
    java += ["-XX:TieredStopAtLevel=1", "-Djava.net.preferIPv4Stack=true"]
    java += [f"-Djdk.net.hosts.file={folder / 'hosts'}"]

    def node(name, ready):
        log = folder / f"{name}.log"
        command = [*java, f"org.apache.hadoop.hdfs.server.{name.lower()}.{name}"]
        return Server(command, log, lambda: ready in log.read_text(errors="replace"))

    nodes = [node("NameNode", "RPC up at"), node("DataNode", "Successfully sent block report")]
    subprocess.run([*nodes[0].command, "-format", "-force"], check=True, capture_output=True)
    return Store(f"hdfs://{HOST}:{port}", {"HADOOP_CONF_DIR": str(folder)}, nodes, port)


class Proxy:
    """Passes connections on to a server, counts the bytes, and cuts the line when it is told to."""

    def __init__(self, port):
        self.target, self.listener = port, socket.create_server((HOST, 0))
        self.port = self.listener.getsockname()[1]
        self.bytes = {"up": 0, "down": 0}
        self.should_cut = lambda direction: False
        threading.Thread(target=self.accept, daemon=True).start()

    def accept(self):
        with contextlib.suppress(OSError):
            while True:
                threading.Thread(
                    target=self.serve, args=self.listener.accept(), daemon=True
                ).start()

    def serve(self, client, _address):
        with client, socket.create_connection((HOST, self.target)) as server:
            upward = threading.Thread(target=self.pump, args=(client, server, "up"), daemon=True)
            upward.start()
            self.pump(server, client, "down")
            upward.join()

    def pump(self, source, sink, direction):
        with contextlib.suppress(OSError):
            while data := source.recv(1 << 16):
                self.bytes[direction] += len(data)
                if self.should_cut(direction):
                    break
                sink.sendall(data)
        for end in (source, sink):
            with contextlib.suppress(OSError):
                end.shutdown(socket.SHUT_RDWR)

    def close(self):
        with contextlib.suppress(OSError):
            self.listener.shutdown(socket.SHUT_RDWR)
        self.listener.close()
