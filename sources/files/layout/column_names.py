"""The one table of column names."""

import re
import unicodedata
from functools import lru_cache

from schemas.price_columns import CLOSE_COLUMNS, VALUE_COLUMNS

# For each role, names as `normalise` spells them, the most trusted first.
_NAMES = {
    "date": """
        date trade_date trading_date trad_dt price_date observation_date as_of_date as_of dates
        exchange_date effective_date business_date market_date nav_date datadate dlycaldt caldt
        date1 dtyyyymmdd yyyymmdd data fecha datum dato datum_zeit tarih tanggal ngay дата 日期
        交易日期 日付 날짜 일자 datetime date_time time_open open_time timestamp time_stamp
        time_period snapped_at gmt_time local_time day dt ds time period unix unix_timestamp
        epoch ts ts_event window_start""",
    "time": "time hour uhrzeit zeit hora heure",
    "symbol": """
        symbol ticker ticker_symbol tckr_symb ts_code tic ric symbols tickers stock_symbol
        stock_code sc_code security_id instrument_id series_id unique_id sym simbolo symbole
        股票代码 证券代码 代码 銘柄コード 종목코드 permno secid code instrument security pair
        currency_pair asset stock isin cusip sedol figi wkn contract coin fund identifier name
        company id""",
    "adj_close": """
        adj_close adjusted_close close_adj close_adjusted adjusted adj_close_price
        adjusted_close_price adjusted_closing_price adj_price adjusted_price price_adjusted
        cierre_ajustado fechamento_ajustado cloture_ajustee 調整後終値""",
    "close": """
        close close_price closing_price close_last cls_pric px_last px_close official_close
        price_close closing trdprc_1 dlyprc prccd schlusskurs schluss cierre fechamento cloture
        chiusura slotkoers slot zamkniecie kapanis stangningskurs закрытие 收盘价 收盘 收盤價 終値
        종가 settle settlement settlement_price px_settle last_price last ultimo dernier zuletzt
        ostatnio laatste price kurs cours precio preco prezzo koers цена obs_value nav
        net_asset_value prc px ltp index_level index_value value mid px_mid rate level""",
    "high": """
        high high_price px_high hgh_pric day_high hoch tageshoch maximo maxima massimo plus_haut
        najwyzszy 最高价 最高 高値 고가""",
    "low": """
        low low_price px_low lw_pric day_low tief tagestief minimo minima plus_bas najnizszy
        最低价 最低 安値 저가""",
    "volume": """
        volume vol px_volume tottrdqty ttl_trd_qnty ttl_tradg_vol total_traded_quantity
        shares_traded no_of_shrs total_volume volumen wolumen 成交量 出来高 거래량""",
    "previous_close": """
        previous_close prev_close pre_close prior_close prvs_clsg_pric prev_close_price
        previous_close_price px_yest_close 前收盘 昨收""",
    "split": "split stock_splits splits split_coefficient split_factor split_ratio",
    "dividend": "dividend dividends dividend_amount div_cash ex_dividend",
    # Tells apart rows of one symbol and date.
    "qualifier": """
        series scty_srs exchange market venue board mic field variable attribute measure metric
        price_type type currency""",
    "open": """
        open open_price px_open opn_pric eroffnung erster apertura abertura ouverture otwarcie""",
    # Numbers that are never the price, so that they are not taken for symbols.
    "other": """
        change chg pct_chg pct_change change_pct percent_change var return returns ret log_return
        daily_return bid ask px_bid px_ask vwap turnover amount market_cap open_interest openint
        adj_open adj_high adj_low adj_volume capital_gains trades year month weekday index row""",
}

_UNIT = re.compile(r"\s*[(\[][^()\[\]]*[)\]]\W*$|[ _](?:in )?(?:usd|eur|gbp|chf|jpy|inr)$", re.I)
_NUMBERING = re.compile(r"^\d\. ")
_PLACEHOLDER = re.compile(r"unnamed(_\d+.*)?|index_level_\d+|level_\d+|column_?\d+|")


@lru_cache(maxsize=1 << 16)
def normalise(header: str) -> str:
    """A header in lower_snake_case, without accents or punctuation."""
    letters = unicodedata.normalize("NFKD", header.casefold())
    plain = "".join(letter for letter in letters if not unicodedata.combining(letter))
    return "_".join(re.findall(r"[^\W_]+", plain))


_ROLES: dict[str, dict[str, int]] = {}
for _role, _names in _NAMES.items():
    for _rank, _name in enumerate(_names.split()):
        _ROLES.setdefault(normalise(_name).replace("_", ""), {})[_role] = _rank


@lru_cache(maxsize=1 << 16)
def roles_of(header: str) -> dict[str, int]:
    """What a header may stand for, each with its rank among that role's names."""
    if "%" in header:
        return {"other": 0}
    header = _NUMBERING.sub("", header.strip())
    if found := _ROLES.get(normalise(header).replace("_", "")):
        return found
    unit = _UNIT.search(header) if len(header) < 200 else None
    found = _ROLES.get(normalise(header[: unit.start()]).replace("_", ""), {}) if unit else {}
    if unit and "close" in found and re.search(r"\badj", unit[0], re.I):
        return {"adj_close": found["close"]}
    return found


def is_price(header: str) -> bool:
    """Whether a header names a close, adjusted or not."""
    return any(role in roles_of(header) for role in CLOSE_COLUMNS)


def is_vague_price(header: str) -> bool:
    """Whether a name for the close, such as NAV or Rate, often means something else."""
    return roles_of(header).get("close", -1) >= _ROLES["nav"]["close"]


def is_unnamed(header: str) -> bool:
    """Whether a header is empty, or what a program writes for an empty one."""
    return _PLACEHOLDER.fullmatch(normalise(header)) is not None


def looks_like_ticker(header: str) -> bool:
    """Whether a header is spelled as tickers are, rather than as a word."""
    return re.fullmatch(r"[A-Z0-9^$][A-Z0-9.\-=/:^_&!]*( \w+){0,2}", header) is not None


def split_compound(header: str) -> tuple[str, str] | None:
    """The symbol and field of a header such as AAPL.Close, Close_AAPL or ('Close', 'AAPL')."""
    if pair := re.fullmatch(r"\('(.*)', '(.*)'\)", header):
        splits = [(pair[1], pair[2]), (pair[2], pair[1])]
    else:
        cuts = [cut.span() for cut in re.finditer(r"[\s._:|-]+", header[:200])]
        # The longest field first, so that "Adj Close" is not read as "Close".
        splits = [(header[:start], header[end:]) for start, end in cuts]
        splits += [(header[end:], header[:start]) for start, end in reversed(cuts)]
        splits.sort(key=lambda split: -len(split[1]))
    for symbol, field in splits:
        if symbol and VALUE_COLUMNS.keys() & roles_of(field).keys():
            return symbol, field
    return None
