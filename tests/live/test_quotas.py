from datetime import date

import pytest

TIINGO = "You have run over your 500 symbol look up for this month. Please upgrade."
ALPHA_VANTAGE = '{\n "Information": "Our standard API rate limit is 25 requests per day."\n}'


def night(ingester, vendor):
    vendor.requests.clear()
    result = ingester.run()
    return "".join(asked["path"][1:] for asked in vendor.requests), result


def stored(ingester):
    return "".join(ingester.store.symbols()["symbol"])


@pytest.mark.parametrize(
    ("refusal", "first_night"),
    [
        ((429, "", {"Retry-After": 3600}), "ABC"),
        ((402, "", {}), "ABCDE"),
        ((402, "You have exceeded your allotted message quota.", {}), "ABC"),
        ((403, "Daily limit reached", {}), "ABC"),
        ((200, "Exceeded the daily hits limit", {}), "ABC"),
        ((200, ALPHA_VANTAGE, {}), "ABC"),
    ],
)
def test_under_a_quota_every_symbol_gets_its_turn(ingester, vendor, waits, refusal, first_night):
    vendor.configure("ABCDEF")
    vendor.refusal = lambda _: refusal if len(vendor.requests) > 2 else None
    asked, result = night(ingester, vendor)
    assert (asked, {error.exit_status for error in result.errors}) == (first_night, {1})
    assert refusal[1][-20:-3] in str(result.errors[0])
    assert [night(ingester, vendor)[0][:2] for _ in range(3)] == ["CD", "EF", "AB"]
    assert (stored(ingester), waits) == ("ABCDEF", [])


def test_a_limit_by_the_minute_is_waited_out(ingester, vendor, waits):
    vendor.script = [(200, '{"Note": "API call frequency is 5 calls per minute."}', {})]
    assert (ingester.run().prices_added, waits) == (60, [15])


def test_of_symbols_that_were_asked_together_the_stalest_leads(ingester, vendor):
    vendor.configure("AB")
    whole = vendor.prices.drop("symbol")
    vendor.script = [(200, rows.write_csv(), {}) for rows in (whole, whole[:50])]
    ingester.run()
    assert night(ingester, vendor)[0] == "BA"


@pytest.mark.parametrize("refusal", [(402, "", {}), (403, "", {}), (200, TIINGO, {})])
def test_symbols_that_are_always_refused_hold_up_no_other(ingester, vendor, refusal):
    ingester.run()
    vendor.configure([*"UVWXYZ", "AAA"])
    vendor.refusal = lambda symbol: None if symbol == "AAA" else refusal
    assert all("AAA" in night(ingester, vendor)[0] for _ in range(3))


def test_unknown_symbols_do_not_keep_the_quota(ingester, vendor):
    vendor.configure("XYA")
    vendor.refusal = lambda symbol: (
        (429, "", {"Retry-After": 3600})
        if len(vendor.requests) > 2
        else symbol != "A" and (404, "", {})
    )
    night(ingester, vendor)
    night(ingester, vendor)
    assert stored(ingester) == "A"


@pytest.mark.parametrize("rows", [1, 30])
def test_a_short_first_reply_is_made_up(ingester, vendor, rows):
    vendor.script = [(200, vendor.prices[-rows:].drop("symbol").write_csv(), {})]
    assert [ingester.run().prices_added for _ in range(2)] == [rows, 60 - rows]


def test_a_long_first_reply_is_asked_for_once_more(ingester, vendor, walk, set_clock):
    vendor.prices = walk(700)
    vendor.script = [(200, vendor.prices[-500:].drop("symbol").write_csv(), {})]
    added = []
    for day in (1, 1, 2, 3):
        set_clock(f"2023-01-0{day}T12:00Z")
        added.append(ingester.run().prices_added)
    assert added == [500, 0, 200, 0]
    assert [asked["from"][:4] for asked in vendor.requests] == ["1900", "2022", "1900", "2022"]


def test_a_vendor_that_gives_only_the_oldest_rows_is_caught_up_with(ingester, vendor):
    vendor.script = [(200, vendor.prices[:20].drop("symbol").write_csv(), {})] * 2
    for _ in range(3):
        ingester.run()
    assert vendor.requests[-1]["from"] == "2020-01-14"


@pytest.mark.usefixtures("long_enough")
def test_a_gap_is_made_up_although_a_quota_came_between(ingester, vendor):
    ingester.run(as_of=date(2020, 1, 31))
    newest = (200, vendor.prices[-2:].drop("symbol").write_csv(), {})
    vendor.script = [newest, (429, "", {"Retry-After": 3600})]
    ingester.run()
    ingester.run()
    assert ingester.prices().height == 60


def test_a_table_that_has_the_word_quota_is_no_limit(ingester, vendor):
    vendor.script = [(200, "date,close,quota\n2020-01-02,5,1\n", {})]
    assert ingester.run().prices_added == 1
