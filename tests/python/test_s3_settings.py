"""Where S3 requests go and who signs them. boto3 reads the same settings, for comparison."""

import json
import shlex
import sys
import textwrap

import pytest
from mock_s3 import Answer, MockS3
from ndweave import nd
from support import failure

KEYS = "aws_access_key_id = {0}\naws_secret_access_key = secret\n"


@pytest.fixture
def s3():
    with MockS3() as server:
        yield server


@pytest.fixture
def other():
    """A server that no data may reach. It also plays the agent that gives a container its keys."""
    with MockS3() as server:
        grant = {"AccessKeyId": "AGENT", "SecretAccessKey": "secret", "Token": "token"}
        body = json.dumps(grant | {"Expiration": "2999-01-01T00:00:00Z"}).encode()
        server.answer = lambda _: Answer(body=body)
        yield server


@pytest.fixture
def configure(s3, other, tmp_path, monkeypatch):
    """Writes the shared files, with the two servers for RIGHT and WRONG, and sets variables."""

    def write(config="", credentials="", **variables):
        def fill(text):
            return textwrap.dedent(text).replace("RIGHT", s3.url).replace("WRONG", other.url)

        for name, text in (("CONFIG", config), ("SHARED_CREDENTIALS", credentials)):
            (tmp_path / name).write_text(fill(text))
            monkeypatch.setenv(f"AWS_{name}_FILE", str(tmp_path / name))
        for name, value in variables.items():
            monkeypatch.setenv(f"AWS_{name}", fill(value))

    return write


def save():
    nd.save("s3://b/k", nd.ones(1))


def save_with_both(s3):
    """The requests that arrive from ndweave and from boto3."""
    import boto3

    save()
    boto3.Session().client("s3").put_object(Bucket="b", Key="k", Body=b"1")
    ours, theirs = s3.requests
    return ours, theirs


ENDPOINTS = {
    "another service's block": """
        [default]
        endpoint_url = RIGHT
        dynamodb =
          endpoint_url = WRONG
          region = eu-north-1
    """,
    "a services section": """
        [default]
        endpoint_url = WRONG
        services = local
        [services local]
        s3 =
          # A comment, and a blank line.

          endpoint_url = RIGHT
        dynamodb =
          endpoint_url = WRONG
    """,
    "keys that are all indented": """
        [default]
            region: eu-west-1
            Endpoint_URL = RIGHT
    """,
    "inherited keys": "[DEFAULT]\nendpoint_url = RIGHT\n[default]\nregion = eu-west-1",
    "a section that is no profile": "[default]\nendpoint_url=RIGHT\n[other]\nendpoint_url=WRONG",
}


@pytest.mark.parametrize("config", ENDPOINTS.values(), ids=ENDPOINTS)
def test_the_data_goes_where_boto3_sends_it(s3, other, configure, config):
    configure(config, "[default]\n" + KEYS.format("FILE"))
    ours, theirs = save_with_both(s3)
    assert (ours.signer, other.requests) == (theirs.signer, [])


def test_a_variable_comes_before_a_services_section(s3, other, configure):
    config = '[profile "my work"]\nservices = a\n[services a]\ns3 =\n endpoint_url = WRONG'
    configure(config, "[my work]\n" + KEYS.format("FILE"), PROFILE="my work", ENDPOINT_URL="RIGHT")
    assert [it.signer[0] for it in save_with_both(s3)] == ["FILE", "FILE"]


def process(tmp_path, fields, then=""):
    """The setting for a process that prints a grant with these fields, and counts its runs."""
    grant = {"Version": 1, "AccessKeyId": "PROCESS", "SecretAccessKey": "hunter2"} | fields
    runs = str(tmp_path / "runs")
    code = f"print({json.dumps(grant)!r}); open({runs!r}, 'a').write('.')\n{then}"
    (script := tmp_path / "my keys.py").write_text(code)
    return f"credential_process = {shlex.join([sys.executable, '-I', str(script)])}\n"


# The agent is there in each case, and must be the last resort.
AROUND = {"ENDPOINT_URL": "RIGHT", "CONTAINER_CREDENTIALS_FULL_URI": "WRONG/keys"}


@pytest.mark.parametrize(
    ("sources", "signer"),
    [
        ("variables credentials process config", "VARIABLE"),
        ("credentials process config", "CREDENTIALS"),
        ("process config", "PROCESS"),
        ("config", "CONFIG"),
        ("", "AGENT"),
    ],
)
def test_requests_are_signed_as_boto3_signs_them(s3, configure, tmp_path, sources, signer):
    config = process(tmp_path, {}) * ("process" in sources)
    config += KEYS.format("CONFIG") * ("config" in sources)
    credentials = KEYS.format("CREDENTIALS") * ("credentials" in sources)
    keys = {"ACCESS_KEY_ID": "VARIABLE", "SECRET_ACCESS_KEY": "secret"}
    variables = AROUND | (keys if "variables" in sources else {})
    configure(f"[default]\n{config}", f"[default]\n{credentials}", **variables)
    assert [it.signer[0] for it in save_with_both(s3)] == [signer, signer]


@pytest.mark.parametrize(("year", "runs"), [(2999, "."), (2001, "..")])
def test_a_process_runs_again_only_for_keys_that_expire(s3, configure, tmp_path, year, runs):
    fields = {"SessionToken": "token", "Expiration": f"{year}-01-01T00:00:00+01:00"}
    configure("[default]\n" + process(tmp_path, fields), **AROUND)
    save()
    save()
    assert (tmp_path / "runs").read_text() == runs
    assert s3.requests[-1].headers["x-amz-security-token"] == "token"


@pytest.mark.parametrize(
    ("fields", "then", "message"),
    [
        ({}, "raise SystemExit(3)", "failed with exit status: 3"),
        ({"Version": 2}, "", '"Version": 1'),
        ({"Expiration": "hunter2"}, "", "did not give JSON"),
    ],
)
def test_a_process_that_fails_is_not_passed_over(s3, configure, tmp_path, fields, then, message):
    configure("[default]\n" + process(tmp_path, fields, then), **AROUND)
    error = str(failure(save))
    assert (message in error, "hunter2" in error, s3.requests) == (True, False, [])


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ("sso_session = a\nsso_account_id = 1\nsso_role_name = b", "uses SSO"),
        ("role_arn = a\nsource_profile = b", "assumes a role"),
        ("login_session = a", "uses `aws login`"),
        ("services = absent", "lacks [services absent]"),
        ("region = a\nregion = b", "repeats a key"),
        ("hunter2", "line 2 of"),
    ],
)
def test_what_is_not_supported_is_refused(s3, other, configure, config, message):
    configure(f"[default]\n{config}", **AROUND)
    error = str(failure(save))
    assert (message in error, "hunter2" in error) == (True, False)
    assert s3.requests + other.requests == []


def test_an_endpoint_that_boto3_would_ignore_is_refused(configure):
    # With no credentials, a fault here could not lead to a request either.
    configure("[default]\ns3 =\n  endpoint_url = RIGHT")
    assert "only in its `s3 =` block" in str(failure(save))


@pytest.mark.parametrize("in_file", [False, True])
def test_the_agent_is_given_its_token(s3, other, configure, tmp_path, in_file):
    (tmp_path / "token").write_text("from the file")
    file = {"CONTAINER_AUTHORIZATION_TOKEN_FILE": str(tmp_path / "token")} if in_file else {}
    configure(CONTAINER_AUTHORIZATION_TOKEN="from the variable", **AROUND, **file)
    assert [it.signer[0] for it in save_with_both(s3)] == ["AGENT", "AGENT"]
    want = "from the file" if in_file else "from the variable"
    assert [it.headers["Authorization"] for it in other.requests] == [want, want]
