"""Failures and lessons for the tests of memory."""

from dataclasses import replace

from bot.domain.diagnosis import Standing
from bot.domain.failure import Category, Failure, Frame
from bot.domain.fingerprint import Fingerprint
from bot.domain.subject import Repo
from bot.memory import Lesson

NOW = 1_800_000_000.0
DAY = 86_400
SHOP = Repo(installation=1, id=10, full_name="acme/shop")

NO_CURRENCY = Failure(
    signature="no-currency",
    category=Category.TEST,
    headline="KeyError: 'currency'",
    excerpt="KeyError: 'currency'",
    failing_tests=("tests/test_cart.py::test_total[eur]",),
    frames=(Frame("shop/cart.py", 12, "total"), Frame("tests/test_cart.py", 4, "test_total")),
)
NO_DISCOUNT = replace(
    NO_CURRENCY,
    signature="no-discount",
    headline="KeyError: 'discount'",
    failing_tests=("tests/test_cart.py::test_sale",),
    frames=(Frame("shop/cart.py", 40, "total"), Frame("tests/test_cart.py", 9, "test_sale")),
)
NO_ROUTE = Failure(
    signature="no-route",
    category=Category.TEST,
    headline="KeyError: 'home'",
    excerpt="KeyError: 'home'",
    failing_tests=("tests/test_urls.py::test_home",),
    frames=(Frame("web/urls.py", 3, "resolve"), Frame("tests/test_urls.py", 4, "test_home")),
)


def lesson(digest="fix", standing=Standing.TRUSTED, **fields) -> Lesson:
    plain = Lesson(
        repo=SHOP,
        case_id="first",
        failure=NO_CURRENCY,
        cause="The currency is optional.",
        patch="-item['currency']\n+item.get('currency')\n",
        message="Allow items with no currency",
        fingerprint=Fingerprint(digest),
        standing=standing,
        note="",
        at=NOW,
    )
    return replace(plain, **fields)


def digests(lessons) -> list[str]:
    return [found.fingerprint.digest for found in lessons]
