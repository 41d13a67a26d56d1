"""What can be checked of the images, Compose and Kubernetes without running them."""

import json
import os
import re
import shutil
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

import kubernetes_validate
import pytest
import typer
import yaml

from flows import TELEMETRY_OFF
from pipeline.cli.main import app
from pipeline.serving.triton import access
from pipeline.stack.s3_server import make_bucket, s3_settings
from pipeline.stack.service import HOST, Service, free_ports
from tests.support.ports import is_open

ROOT = Path(__file__).parents[2]
INFRA = ROOT / "infra"
KUSTOMIZATION = yaml.safe_load((INFRA / "kubernetes/kustomization.yaml").read_text())
RESOURCES = [
    resource
    for name in KUSTOMIZATION["resources"]
    for resource in yaml.safe_load_all((INFRA / "kubernetes" / name).read_text())
]
(RAY,) = [resource["spec"] for resource in RESOURCES if resource["kind"] == "RayCluster"]
RAY_PODS = [group["template"]["spec"] for group in (RAY["headGroupSpec"], *RAY["workerGroupSpecs"])]
PODS = RAY_PODS + [each["spec"]["template"]["spec"] for each in RESOURCES if "template" in each.get("spec", {})]
SECRET_NAME = re.compile("KEY|SECRET|TOKEN|PASSWORD|AUTH_STRING")
TLS = "/tls/"


def containers(pod):
    return pod.get("initContainers", []) + pod["containers"]


def check_tcpn_call(script):
    """Returns the command's name, once its options are found to exist."""
    words = re.search(r"\btcpn ((?:triton )?[a-z]+)", script)[1]
    command = typer.main.get_command(app)
    for word in words.split():
        command = command.commands[word]
    assert set(re.findall("--[a-z-]+", script)) <= {option for parameter in command.params for option in parameter.opts}
    return words


def test_manifests_fit_the_kubernetes_schemas():
    # KubeRay's own schema is not on PyPI, so its pods are checked as plain pods.
    pods = [{"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "ray"}, "spec": pod} for pod in RAY_PODS]
    for resource in [each for each in RESOURCES if each["kind"] != "RayCluster"] + pods:
        kubernetes_validate.validate(resource, "1.34", strict=True)
    with pytest.raises(kubernetes_validate.ValidationError):
        kubernetes_validate.validate(pods[0] | {"spec": RAY_PODS[0] | {"misspelt": 1}}, "1.34", strict=True)


def test_pods_have_no_root_no_open_port_and_no_written_secret():
    assert len(PODS) == 5
    for pod in PODS:
        assert pod["securityContext"]["runAsNonRoot"] and not pod.get("hostNetwork")
        for container in containers(pod):
            assert container["image"] in [image["name"] for image in KUSTOMIZATION["images"]]
            assert container["securityContext"]["allowPrivilegeEscalation"] is False
            assert not any("hostPort" in port for port in container.get("ports", []))
            written = {each["name"]: each["value"] for each in container.get("env", []) if "value" in each}
            assert all(value.startswith(TLS) for name, value in written.items() if SECRET_NAME.search(name))
    assert {each["spec"].get("type", "ClusterIP") for each in RESOURCES if each["kind"] == "Service"} == {"ClusterIP"}
    assert not {"Secret", "Ingress"} & {each["kind"] for each in RESOURCES}


def test_the_ray_cluster_scales_from_nothing_and_asks_for_a_token():
    assert RAY["rayVersion"].split(".")[:2] == version("ray").split(".")[:2]
    assert RAY["authOptions"]["mode"] == "token" and RAY["enableInTreeAutoscaling"]
    assert all(group["minReplicas"] == 0 < group["maxReplicas"] for group in RAY["workerGroupSpecs"])


def test_kubernetes_checks_triton_before_it_extracts():
    (pod,) = [pod for pod in PODS if pod["containers"][0]["name"] == "schedule"]
    assert [check_tcpn_call(container["args"][-1]) for container in containers(pod)] == ["triton check", "schedule"]


def test_triton_and_its_clients_in_kubernetes_have_the_certificate():
    holders = set()
    for pod in PODS:
        for container in containers(pod):
            if set(access.FILES) <= {each["name"] for each in container.get("env", [])}:
                (mount,) = container["volumeMounts"]
                assert f"{mount['mountPath']}/" == TLS
                assert pod["volumes"] == [{"name": mount["name"], "secret": {"secretName": "triton"}}]
                holders.add(container["name"])
    assert holders == {"ray-head", "ray-worker", "triton", "triton-check"}


@pytest.mark.parametrize("name", ["Dockerfile", "triton.Dockerfile"])
def test_images_have_no_root_and_no_telemetry(name):
    text = (INFRA / name).read_text()
    images = [stage for stage in text.split("\nFROM ") if "\nCMD " in stage]
    assert {tuple(re.findall("^USER (.*)", stage, re.MULTILINE)) for stage in images} == {("10001:10001",)}
    switches = {"ORT_DISABLE_TELEMETRY": "1", "OPENVINO_TELEMETRY_OPTOUT": "1"}
    if name == "Dockerfile":
        switches |= TELEMETRY_OFF | {"RAY_USAGE_STATS_ENABLED": "0"}
    assert switches.items() <= dict(re.findall(r"(\w+)=(\w+)", text)).items()


def test_the_triton_image_builds_with_real_options():
    (line,) = re.findall("^tcpn .*", (INFRA / "serve-triton").read_text(), re.MULTILINE)
    assert check_tcpn_call(f"{line} --cpu") == "triton build"


@pytest.mark.parametrize("ending", ["tcpn", "tritonserver"])
def test_the_triton_container_ends_with_either_of_its_programs(tmp_path, ending):
    for program in ("tcpn", "tritonserver"):
        (tmp_path / program).write_text(f"#!/bin/sh\n{'sleep 1; exit 7' if program == ending else 'exec sleep 600'}\n")
        (tmp_path / program).chmod(0o755)
    environment = {"HOME": str(tmp_path), "PATH": f"{tmp_path}{os.pathsep}{os.defpath}"}
    refused = subprocess.run([INFRA / "serve-triton"], env=environment, capture_output=True, text=True, timeout=60)
    assert refused.returncode == 1 and access.CERT in refused.stderr
    environment[access.CERT] = "triton.pem"
    # The output ends only when neither program holds it open.
    assert subprocess.run([INFRA / "serve-triton"], env=environment, capture_output=True, timeout=60).returncode == 7


def compose(env_file):
    program = shutil.which(
        "docker-compose", path=f"{ROOT / '.tools/docker-compose/bin'}{os.pathsep}{os.environ['PATH']}"
    )
    assert program, "Docker Compose is missing: run .ci/install-infra"
    command = [program, "-f", INFRA / "compose.yaml", "--env-file", env_file, "config", "--format=json"]
    return subprocess.run(command, capture_output=True, text=True, env={"HOME": str(env_file.parent)})


@pytest.fixture
def env_file(tmp_path):
    subprocess.run([INFRA / "make-env", tmp_path / "env"], check=True)
    return tmp_path / "env"


def test_secrets_are_private_and_kept(env_file):
    first = env_file.read_text()
    subprocess.run([INFRA / "make-env", env_file], check=True)
    assert env_file.read_text() == first
    assert env_file.stat().st_mode & 0o077 == 0
    assert len(set(re.findall("=([0-9a-f]{40})$", first, re.MULTILINE))) == 5


@pytest.mark.servers
def test_compose_needs_every_secret(env_file):
    lines = env_file.read_text().splitlines()
    for missing in lines[1:]:
        env_file.write_text("\n".join(line for line in lines if line != missing))
        assert "run infra/make-env" in compose(env_file).stderr


@pytest.mark.servers
@pytest.mark.parametrize("profile", ["cpu", "gpu"])
def test_compose_is_valid_and_closed(env_file, profile):
    env_file.write_text(env_file.read_text().replace("=cpu", f"={profile}"))
    done, triton = compose(env_file), f"triton-{profile}"
    assert (done.returncode, done.stderr) == (0, "")
    services = json.loads(done.stdout)["services"]
    assert {"triton-cpu", "triton-gpu"} & services.keys() == {triton}
    generated = re.findall("[0-9a-f]{40}", env_file.read_text())
    for service in services.values():
        assert int(service["user"].partition(":")[0]) > 0
        assert all(port["host_ip"] == "127.0.0.1" for port in service.get("ports", []))
        assert "image" in service or Path(service["build"]["context"], service["build"]["dockerfile"]).is_file()
        for name, value in service.get("environment", {}).items():
            assert not SECRET_NAME.search(name) or value.removeprefix("tcpn:") in generated or value.startswith(TLS)
    assert f" AS {services[triton]['build']['target']}\n" in (INFRA / "triton.Dockerfile").read_text()
    for name in (triton, "triton-check", "ray-head", "ray-worker"):
        assert services[name]["environment"][access.CERT].startswith(TLS)
        assert [volume["source"] for volume in services[name]["volumes"]] == ["triton-tls"]
    assert check_tcpn_call(services["triton-check"]["command"][-1]) == "triton check"
    assert check_tcpn_call(services["schedule"]["command"][-1]) == "schedule"
    assert services["schedule"]["depends_on"]["triton-check"]["condition"] == "service_completed_successfully"


@pytest.mark.servers
def test_the_s3_server_of_compose_works_and_its_grpc_twin_is_closed(env_file, tmp_path):
    """Its own commands and settings, on loopback, with other folders and ports."""
    services = json.loads(compose(env_file).stdout)["services"]
    subprocess.run(
        [sys.executable, "-c", services["s3-certificate"]["command"][-1].replace("/tls", str(tmp_path))], check=True
    )
    settings = {name: value.replace("/tls", str(tmp_path)) for name, value in services["s3"]["environment"].items()}
    names = [f"{part}.port{kind}" for part in ("master", "volume", "filer", "s3") for kind in ("", ".grpc")]
    ports = dict(zip(names, free_ports(len(names)), strict=True))
    moved = ports | {"dir": tmp_path, "s3.ip.bind": HOST}
    command = [ROOT / ".tools/seaweedfs/bin/weed", *services["s3"]["command"], *(f"-{k}={v}" for k, v in moved.items())]
    client = s3_settings(ports["s3.port"], settings["AWS_ACCESS_KEY_ID"], settings["AWS_SECRET_ACCESS_KEY"])
    with Service(tmp_path / "log", command, settings | {"HOME": str(tmp_path)}) as server:
        server.wait_until(lambda: make_bucket("tcpn", ports["s3.port"], client))
        assert [name for name, port in ports.items() if "s3" in name and is_open(port)] == []
        assert is_open(ports["master.port"])  # It stays on the container's loopback.
