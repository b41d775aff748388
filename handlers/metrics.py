"""GET /metrics. Workers count in Redis, so any web process can report for all of them."""

from collections.abc import Iterable, Mapping
from contextlib import suppress

from prometheus_client import Metric, ProcessCollector, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily
from prometheus_client.registry import Collector
from redis import RedisError

from bot.store import Store
from handlers.webhook import Answer

_TOTALS = {
    "work": ("Effects, notices and scans, by how each try ended.", ["kind", "result"]),
    "work_seconds": ("Time spent on the tries that succeeded.", ["kind"]),
    "outcomes": ("Times that a case reached each outcome.", ["outcome"]),
    "model_tokens": ("Tokens that the model used.", []),
}


class _Snapshot(list[Metric], Collector):
    def collect(self) -> Iterable[Metric]:
        return self


async def exposition(store: Store, answers: Mapping[Answer, int]) -> bytes:
    webhooks = CounterMetricFamily(
        "chronos_webhooks", "Deliveries to this process, by answer.", labels=["answer"]
    )
    for answer in Answer:
        webhooks.add_metric([answer.name.lower()], answers.get(answer, 0))
    shared: list[Metric] = []
    with suppress(RedisError):
        shared = await _shared(store)
    up = GaugeMetricFamily("chronos_redis_up", "Whether Redis answered.", int(bool(shared)))
    process = ProcessCollector(registry=None).collect()
    return generate_latest(_Snapshot([webhooks, up, *shared, *process]))


async def _shared(store: Store) -> list[Metric]:
    counters = {
        name: CounterMetricFamily(f"chronos_{name}", meaning, labels=labels)
        for name, (meaning, labels) in _TOTALS.items()
    }
    for (name, *labels), value in sorted((await store.totals()).items()):
        if name in counters:
            counters[name].add_metric(labels, value)
    repositories, open_cases = await store.census()
    due, waited = await store.schedule.backlog()
    has_worker, delays = await store.has_worker(), await store.polling_delays()
    return [
        GaugeMetricFamily("chronos_worker_up", "Whether some worker is running.", int(has_worker)),
        GaugeMetricFamily(
            "chronos_polling_delayed", "Installations whose scans cannot keep up.", len(delays)
        ),
        GaugeMetricFamily("chronos_repositories", "Installed repositories.", repositories),
        GaugeMetricFamily("chronos_open_cases", "Cases that are not closed.", open_cases),
        GaugeMetricFamily("chronos_due", "Cases and repositories that wait for a worker.", due),
        GaugeMetricFamily("chronos_due_seconds", "How long the first of them has waited.", waited),
        *counters.values(),
    ]
