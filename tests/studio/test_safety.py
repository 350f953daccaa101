"""No page of another origin can act through the Studio, and its key is in no address."""

import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

import pytest

from tests.real_stack import wait_until
from voxtune.local.studio import sign_in_link
from voxtune_gateway.upstream import METHODS

OWN = {"sec-fetch-site": "same-origin"}
LIST = METHODS["ListDatasets"].path


@pytest.fixture(scope="module")
def dataset(stack, babble_folder):
    return stack.client.add_dataset(babble_folder / "0.wav", name="guarded").id


@pytest.fixture
def signed_in(stack):
    with stack.http("") as http:
        assert http.get(sign_in_link(stack.record.http_address, stack.record.token)).status_code == 303
        yield http


def test_a_link_signs_in_once_and_holds_no_key(stack, signed_in):
    link = sign_in_link(stack.record.http_address, stack.record.token)
    with stack.http("") as first, stack.http("") as second:
        assert "set-cookie" not in first.get(link, headers={"sec-fetch-site": "cross-site"}).headers
        assert "HttpOnly" in first.get(link).headers["set-cookie"]
        assert "set-cookie" not in second.get(link).headers
        assert [each.get("/jobs").status_code for each in (first, second)] == [200, 303]
        assert second.post("/studio/tickets").status_code == 401
    assert stack.record.token not in link + stack.log.read_text() + signed_in.get("/").text


@pytest.mark.parametrize(
    "headers",
    [
        {"sec-fetch-site": "cross-site", "origin": "https://example.org"},
        {"sec-fetch-site": "same-site", "origin": "http://127.0.0.1:1"},
        {"origin": "http://127.0.0.1:1"},
        {"origin": "null"},
        # The operator lets this one call with a key of its own, and not with its visitor's.
        {"origin": "https://app.example.com"},
        {},
    ],
)
def test_the_cookie_counts_only_for_the_studios_own_requests(stack, signed_in, dataset, headers):
    signed_in.post(f"/recordings/{dataset}/rename", data={"name": "taken"}, headers=headers)
    assert stack.client.get_dataset(dataset).name == "guarded"
    assert signed_in.post(LIST, json={}, headers=headers).status_code in (401, 403)
    for own in (OWN, {"origin": str(signed_in.base_url)}):
        assert signed_in.post(LIST, json={}, headers=own).status_code == 200


def test_an_origin_that_may_call_the_api_signs_nobody_in(stack):
    with stack.http("") as http:
        answer = http.post("/sign-in", data={"key": "other-key"}, headers={"origin": "https://app.example.com"})
    assert "set-cookie" not in answer.headers


def test_a_key_that_only_runs_models_gets_the_try_page(stack):
    with stack.http("inference-key") as http:
        assert http.get("/", follow_redirects=True).url.path == "/try"


def test_a_forged_host_gets_nothing(stack, signed_in):
    forged = {"host": f"example.org:{signed_in.base_url.port}", "cookie": signed_in.get("/").request.headers["cookie"]}
    for path in ("/", "/sign-in", "/jobs"):
        assert "VOXTUNE_HTTP_HOSTS" in signed_in.get(path, headers=forged).json()["message"]
    assert signed_in.post(LIST, json={}, headers=forged | OWN).status_code == 403
    assert signed_in.get("/", headers=forged | {"host": f"localhost:{signed_in.base_url.port}"}).status_code == 200


@pytest.mark.parametrize("wanted", ["//example.org", "https://example.org", "/\\example.org", "/\t/example.org"])
def test_signing_in_leads_only_to_the_studio(stack, signed_in, wanted):
    answer = signed_in.post("/sign-in", data={"key": "read-key", "next": wanted}, headers=OWN)
    assert answer.json() == {"location": "/"}


@pytest.mark.slow
def test_a_page_on_another_port_of_this_machine_can_neither_act_nor_read_nor_frame(visitor, page, stack, dataset):
    clip = next(stack.client.list_clips(dataset)).id
    content = f"""<iframe src="{visitor.url}/"></iframe>
        <audio src="{visitor.url}/files/datasets/{dataset}/clips/{clip}"></audio>
        <form method="post" action="{visitor.url}/recordings/{dataset}/delete"><button>Win</button></form>"""

    class Neighbour(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.send_header("content-type", "text/html")
            self.end_headers()
            self.wfile.write(content.encode())

    with ThreadingHTTPServer(("127.0.0.1", 0), Neighbour) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        page.goto(f"http://{urlsplit(visitor.url).hostname}:{server.server_port}/")
        assert wait_until(lambda: page.evaluate("document.querySelector('audio').error?.code"))
        assert "What do you want" not in page.frames[1].content()
        page.get_by_role("button").click()
        visitor.sees("another origin")
        server.shutdown()
    assert stack.client.get_dataset(dataset)
    page.close()
    visitor.complaints.clear()
