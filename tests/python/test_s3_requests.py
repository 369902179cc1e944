"""How S3's errors, redirects and slow answers are met. boto3 meets them too, for comparison."""

import io
import threading

import ndweave as mx
import numpy as np
import pytest
from mock_s3 import Answer, refusal
from ndweave import _stores, nd, recordio
from support import array, assert_same, failure

URL = "s3://b/k"
# Two parts of an upload.
LARGE = np.arange(2_200_000, dtype="int32")


@pytest.fixture
def boto(s3):
    import boto3

    return boto3.Session(region_name="us-east-1").client("s3")


def once(s3, applies, answer):
    """Gives `answer` to the first request that it applies to. Returns a list that then has that."""
    met = []

    def respond(request):
        if met or not applies(request):
            return s3.serve(request)
        met.append(request)
        return answer(request)

    s3.answer = respond
    return met


def assert_round_trip(url=URL, values=LARGE):
    nd.save(url, array(values))
    assert_same(nd.load(url)[0], values)


def test_a_request_timeout_is_tried_again(s3, boto):
    for save in (assert_round_trip, lambda: boto.put_object(Bucket="b", Key="k", Body=b"1")):
        met = once(s3, lambda it: it.method == "PUT", lambda _: refusal(400, "RequestTimeout"))
        save()
        assert met


def test_an_error_that_would_recur_is_not(s3):
    s3.answer = lambda _: refusal(400, "InvalidArgument")
    assert "InvalidArgument" in str(failure(lambda: nd.save(URL, nd.ones(1))))
    assert len(s3.requests) == 1


def test_a_slow_link_is_not_a_silent_one(s3, monkeypatch):
    monkeypatch.setenv("AWS_TIMEOUT", "1s")
    # Each way takes at least twice that.
    contents, s3.reads_slowly = bytes(range(256)) * (80 << 10), True
    with _stores.writing(URL) as file:
        file.write(contents)
    s3.answer = lambda it: Answer(**vars(s3.serve(it)) | {"beats": 40})
    with _stores.reading(URL) as file:
        assert (file.read(9), s3.objects["/b/k"][0] == contents) == (contents[:9], True)


def test_silence_ends_a_request(s3, monkeypatch):
    monkeypatch.setenv("AWS_TIMEOUT", "200ms")
    monkeypatch.setenv("AWS_MAX_ATTEMPTS", "2")
    over = threading.Event()
    s3.answer = lambda _: over.wait() and None
    assert "was silent for 200ms" in str(failure(lambda: nd.load(URL)))
    over.set()


def test_a_slow_completion_is_waited_for(s3, monkeypatch):
    monkeypatch.setenv("AWS_TIMEOUT", "1s")

    def keep_alive(request):
        return Answer(body=b" " * 9000 + s3.serve(request).body, beats=40)

    once(s3, lambda it: it.is_completion, keep_alive)
    assert_round_trip()
    assert [it.method for it in s3.requests if it.is_completion or it.method == "DELETE"] == [
        "POST"
    ]


@pytest.mark.parametrize("mishap", ["the answer is lost", "it is cut short", "it is an error"])
def test_a_completion_that_goes_wrong_once(s3, mishap):
    answers = {
        "the answer is lost": lambda it: s3.serve(it) and None,
        "it is cut short": lambda _: Answer(body=b"   "),
        "it is an error": lambda _: refusal(200, "InternalError"),
    }
    met = once(s3, lambda it: it.is_completion, answers[mishap])
    assert_round_trip()
    assert met


def test_an_older_object_is_not_taken_for_an_upload_that_has_vanished(s3):
    assert_round_trip()
    once(s3, lambda it: it.is_completion, lambda _: refusal(404, "NoSuchUpload"))
    assert "NoSuchUpload" in str(failure(lambda: nd.save(URL, array(-LARGE))))


def test_a_key_may_hold_the_name_of_an_error(s3):
    assert_round_trip("s3://b/SlowDown/InternalError")
    assert sum(it.is_completion for it in s3.requests) == 1


def test_an_expired_token_is_named(s3, boto):
    s3.answer = lambda _: refusal(400, "ExpiredToken")
    for error in (failure(lambda: nd.load(URL)), failure(lambda: nd.save(URL, nd.ones(1)))):
        assert isinstance(error, PermissionError)
        assert "credentials have expired: the server says ExpiredToken" in str(error)
    with pytest.raises(boto.exceptions.ClientError, match="ExpiredToken"):
        boto.get_object(Bucket="b", Key="k")


@pytest.mark.parametrize(
    "redirect",
    [
        refusal(301, "PermanentRedirect", x_amz_bucket_region="eu-west-1"),
        refusal(400, "AuthorizationHeaderMalformed", "<Region>eu-west-1</Region>"),
    ],
    ids=["in a header", "in the body"],
)
def test_a_bucket_is_followed_to_its_region(s3, boto, redirect):
    s3.answer = lambda it: s3.serve(it) if it.signer[1] == "eu-west-1" else redirect
    np.save(file := io.BytesIO(), [7])
    s3.objects["/b/k"] = file.getvalue(), {}
    assert boto.get_object(Bucket="b", Key="k")["Body"].read() == file.getvalue()
    assert nd.load(URL)[0].tolist() == [7]
    assert_round_trip("s3://other/k")


def test_redirects_in_a_circle_end(s3):
    other = {"us-east-1": "eu-west-1", "eu-west-1": "us-east-1"}
    s3.answer = lambda it: refusal(301, "Moved", x_amz_bucket_region=other[it.signer[1]])
    assert "set AWS_REGION" in str(failure(lambda: nd.load(URL)))


def test_every_upload_has_the_checksum_that_object_lock_demands(s3, boto):
    def demand_checksum(request):
        names = [name.lower() for name in request.headers]
        has_one = any(name.startswith(("content-md5", "x-amz-checksum-")) for name in names)
        is_fit = has_one or request.method != "PUT"
        return s3.serve(request) if is_fit else refusal(400, "InvalidRequest")

    s3.answer = demand_checksum
    boto.put_object(Bucket="b", Key="k", Body=b"1")
    assert_round_trip()
    assert_round_trip(values=LARGE[:3])


def test_a_save_that_stops_between_two_files_leaves_no_false_pair(s3):
    def save(factor):
        symbol, parameters = mx.sym.var("w") * factor, {"w": nd.ones(1) * factor}
        mx.model.save_checkpoint("s3://b/net", 0, symbol, parameters, {})
        with recordio.MXIndexedRecordIO("s3://b/a.idx", "s3://b/a.rec", "w") as file:
            for key in range(3)[::factor]:
                file.write_idx(key, b"%d" % key)

    def read_record():
        return recordio.MXIndexedRecordIO("s3://b/a.idx", "s3://b/a.rec", "r").read_idx(0)

    save(1)
    states = []

    def remember(request):
        states.append(dict(s3.objects))
        return s3.serve(request)

    s3.answer = remember
    save(-1)
    s3.answer, refused = s3.serve, set()
    # A kill could have come before any one of the requests.
    for state in [*states, s3.objects]:
        s3.objects = state
        for read, want in ((lambda: mx.Predictor("s3://b/net")().item(), 1), (read_record, b"0")):
            try:
                assert read() == want
            except ValueError as error:
                refused.add(str(error).partition(": a save stopped")[0].rpartition("/")[2])
    assert refused == {"net-symbol.json", "a.idx"}
