import shutil
import subprocess
from pathlib import Path

import kubernetes_validate
import pytest
import yaml

from bot.domain.settings import Settings, variable
from handlers.commands.worker import ALIVE

CHART = Path(__file__).parents[2] / "charts" / "chronos"
EXTERNAL = (
    "redis.enabled=false,redis.caSecret=redis-ca,worker.cache.persistent=false,worker.replicas=5,"
    "ingress.enabled=true,ingress.host=chronos.example,ingress.tlsSecret=tls,"
    "image.pullSecrets={registry},env.CHRONOS_WORKER_SLOTS=4"
)

pytestmark = pytest.mark.skipif(not shutil.which("helm"), reason="Helm is not installed")


def helm(*args):
    return subprocess.run(["helm", *args], capture_output=True, text=True)


def rendered(values):
    done = helm("template", "acme", CHART, "--set", values)
    assert done.returncode == 0, done.stderr
    return {(m["kind"], m["metadata"]["name"]): m for m in yaml.safe_load_all(done.stdout) if m}


def pod(manifest):
    return manifest["spec"]["template"]["spec"]


@pytest.mark.parametrize("values", ["web.replicas=1", EXTERNAL])
def test_the_chart_lints_fits_the_kubernetes_schemas_and_confines_its_pods(values):
    assert helm("lint", "--strict", CHART, "--set", values).returncode == 0
    for (kind, _), manifest in rendered(values).items():
        kubernetes_validate.validate(manifest, "1.33", strict=True)
        if kind in ("Deployment", "StatefulSet"):
            (container,) = pod(manifest)["containers"]
            assert pod(manifest)["securityContext"]["runAsNonRoot"]
            assert container["securityContext"]["readOnlyRootFilesystem"]
            assert container["livenessProbe"] and container["resources"]["limits"]
            claims = [c["metadata"] for c in manifest["spec"].get("volumeClaimTemplates", [])]
            volumes = {volume["name"] for volume in pod(manifest).get("volumes", []) + claims}
            assert {mount["name"] for mount in container["volumeMounts"]} == volumes


def test_an_external_redis_replaces_the_charts_own_and_workers_scale_alone():
    manifests = rendered(EXTERNAL)
    assert not [name for _, name in manifests if "redis" in name]
    worker = manifests["StatefulSet", "acme-worker"]
    assert (
        worker["spec"]["replicas"],
        manifests["Deployment", "acme-web"]["spec"]["replicas"],
    ) == (5, 2)
    (container,) = pod(worker)["containers"]
    env = {entry["name"]: entry for entry in container["env"]}
    assert set(env) <= set(map(variable, Settings.model_fields))
    assert env["CHRONOS_PUBLIC_URL"]["value"] == "https://chronos.example"
    assert env["REDIS_URL"]["valueFrom"]["secretKeyRef"] == {"name": "chronos", "key": "REDIS_URL"}
    assert ALIVE in container["livenessProbe"]["exec"]["command"][-1]


@pytest.mark.parametrize(
    ("values", "named"), [("worker.replica=2", "replica"), ("ingress.enabled=true", "host")]
)
def test_the_values_schema_names_a_mistake(values, named):
    done = helm("template", "acme", CHART, "--set", values)
    assert done.returncode != 0
    assert named in done.stderr
