import pytest

from tests.live.http_vendor import KEY, QUERY


def page(vendor, first, last, headers):
    return 200, vendor.prices[first:last].drop("symbol").write_csv(), headers


def link(address):
    return {"Link": f'</AAA?page=1>; rel="first", <{address}>; rel="next"'}


def test_links_are_followed_with_the_key_and_each_is_paced_and_retried(ingester, vendor, waits):
    vendor.configure(more="requests_per_minute = 6")
    vendor.script = [
        page(vendor, 0, 20, link(f"{vendor.address}/AAA?page=2")),
        (503, "", {}),
        page(vendor, 20, 40, link("?page=3")),
        page(vendor, 40, 60, {}),
    ]
    result = ingester.run()
    assert (result.errors, result.prices_added, sum(waits)) == ([], 60, 30)
    assert [asked.get("page") for asked in vendor.requests] == [None, "2", "2", "3"]
    assert {asked["token"] for asked in vendor.requests} == {KEY}


def test_a_link_to_another_server_gets_no_key(ingester, vendor, serve):
    other = serve()
    vendor.configure(more='headers = { X-Key = "${VENDOR_KEY}" }')
    vendor.script = [page(vendor, 0, 20, link(f"{other.address}/AAA?page=2"))]
    other.script = [page(vendor, 20, 60, {})]
    assert ingester.run().prices_added == 60
    (asked,) = other.requests
    assert ("token" in asked, "X-Key" in asked["headers"]) == (False, False)


@pytest.mark.parametrize("last_page", [(40, 60, {}), (40, 60, {"Cursor_ID": "null"})])
def test_a_cursor_goes_where_the_url_says(ingester, vendor, last_page):
    vendor.configure(query=f"{QUERY}&after={{cursor}}")
    vendor.script = [page(vendor, 0, 40, {"Cursor_ID": "a+b="}), page(vendor, *last_page)]
    assert ingester.run().prices_added == 60
    assert [asked.get("after") for asked in vendor.requests] == [None, "a+b="]


@pytest.mark.parametrize("empty", ["", "date,close\n"])
def test_an_empty_page_ends_the_reply(ingester, vendor, empty):
    vendor.configure(query=f"{QUERY}&after={{cursor}}")
    vendor.script = [page(vendor, 0, 60, {"X-Next-Page": 2}), (200, empty, {"X-Next-Page": 3})]
    assert (ingester.run().prices_added, len(vendor.requests)) == (60, 2)


@pytest.mark.parametrize(
    "headers",
    [
        {"X-Next-Cursor": "a"},
        {"X-Has-More": "true"},
        {"X-Total-Pages": 3},
        {"X-Total-Count": 60},
        {"Content-Range": "0-19/60"},
    ],
)
def test_a_page_whose_next_cannot_be_asked_for_is_refused(ingester, vendor, headers):
    vendor.script = [page(vendor, 0, 20, headers)]
    result = ingester.run()
    assert (result.prices_added, "one page of several" in str(result.errors[0])) == (0, True)


def test_headers_of_an_only_page_do_no_harm(ingester, vendor):
    headers = {"X-Next-Page": "", "X-Total-Pages": 1, "X-Nextjs-Cache": "HIT", "X-Prev-Cursor": "a"}
    headers |= {"Content-Range": "0-59/60", "X-RateLimit-Next-Reset": 60, "X-Has-Next": "false"}
    vendor.script = [page(vendor, 0, 60, headers | {"X-Total-Count": 60})]
    assert ingester.run().prices_added == 60


@pytest.mark.parametrize("failure", ["missing", "message", "loop"])
def test_nothing_is_stored_unless_all_pages_came(ingester, vendor, failure):
    first = page(vendor, 0, 20, link("?page=2"))
    second = {"missing": (404, "", {}), "message": (200, "No data", {}), "loop": first}[failure]
    vendor.script = [first, second]
    result = ingester.run()
    assert (result.prices_added, [error.exit_status for error in result.errors]) == (0, [1])
