"""The Compose and Kubernetes files, with local processes in place of their containers."""

import json
import os
import re
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import yaml
from support import API_SCRIPT, HERDGATE, ROOT, TIMEOUT_SECONDS, DeployTest, connect, purge_all, send_request

LOOPBACK = {"HERDGATE_LISTEN": "127.0.0.1:0", "HERDGATE_ADMIN": "127.0.0.1:0"}
REPLICAS = ("herdgate-1", "herdgate-2", "herdgate-3")


def parse_seconds(duration):
    return int(duration.removesuffix("s"))


def get_drain_seconds(settings):
    """Returns the minimum stop timeout for a supervisor: drain_delay + drain_timeout + 2 s."""
    return parse_seconds(settings.get("drain_delay", "0s")) + parse_seconds(settings.get("drain_timeout", "8s")) + 2


def get_mounted_path(service):
    """Returns the source path of the first volume, which Compose 1 prints as a string and Compose 2 as a map."""
    volume = service["volumes"][0]
    return Path(volume.split(":")[0] if isinstance(volume, str) else volume["source"])


class Compose(DeployTest):
    def setUp(self):
        super().setUp()
        arguments = ("docker-compose", "-f", ROOT / "docker/compose.yaml", "--profile", "metrics", "config")
        self.services = yaml.safe_load(self.run_command(*arguments))["services"]

    def test_ports_are_published_on_loopback_only(self):
        ports = [port for service in self.services.values() for port in service.get("ports", [])]
        hosts = [port.split(":")[0] if isinstance(port, str) else port.get("host_ip") for port in ports]
        self.assertEqual(hosts, ["127.0.0.1"] * 3)

    def test_stop_grace_period_covers_the_drain(self):
        for name in REPLICAS:
            settings = yaml.safe_load(get_mounted_path(self.services[name]).read_text())
            self.assertGreaterEqual(
                parse_seconds(self.services[name]["stop_grace_period"]), get_drain_seconds(settings)
            )

    def test_prometheus_scrapes_every_replica(self):
        self.assertEqual(self.services["prometheus"]["profiles"], ["metrics"])
        text = (ROOT / "docker/compose/prometheus.yaml").read_text()
        self.write_file("alerts.yaml", (ROOT / "config/alerts.yaml").read_text())
        self.run_command("promtool", "check", "config", self.write_file("prometheus.yml", text))
        targets = yaml.safe_load(text)["scrape_configs"][0]["static_configs"][0]["targets"]
        self.assertEqual(targets, [f"{name}:9180" for name in REPLICAS])

    def test_concurrent_requests_through_the_balancer_cause_one_fetch(self):
        self.assertEqual(get_mounted_path(self.services["api"]), API_SCRIPT)
        api, redis = self.start_api(), self.start_redis(*self.services["redis"]["command"][1:])
        text = get_mounted_path(self.services["herdgate-1"]).read_text()
        text = text.replace("//api:3000", f"//127.0.0.1:{api}").replace("//redis:6379", f"//127.0.0.1:{redis}")
        settings = yaml.safe_load(text)
        self.assertEqual((settings["listen"], settings["admin"]["listen"]), (":8080", ":9180"))
        settings["redis"]["timeout"] = "5s"  # CPU load must not cause a Redis timeout.
        file = self.write_file("herdgate.yaml", json.dumps(settings))
        replicas = {name: self.start_process(HERDGATE, "--config", file, environment=LOOPBACK) for name in REPLICAS}

        port = self.reserve_port()
        text = get_mounted_path(self.services["balancer"]).read_text().replace("0.0.0.0:8080", f"127.0.0.1:{port}")
        text = text.replace("parse-resolv-conf", f"nameserver unused 127.0.0.1:{self.reserve_port()}")
        text = text.replace("inter 1s", "inter 10s")  # A slow health check must not mark a replica down.
        for name, replica in replicas.items():
            address = f"127.0.0.1:{replica.get_port('listening on')} port {replica.get_port('admin on')}"
            text = text.replace(f"{name}:8080 port 9180", address)
        self.start_server(port, "haproxy", "-db", "-f", self.write_file("haproxy.cfg", text))

        with ThreadPoolExecutor(60) as pool:
            responses = Counter(pool.map(send_request, [connect(port) for _ in range(60)]))
        self.assertEqual([(status, json.loads(body)["fetch"]) for status, body in responses], [(200, 1)])
        self.assertEqual(json.loads(send_request(connect(api))[1])["fetch"], 2)
        for replica in replicas.values():
            metrics = send_request(connect(replica.get_port("admin on")), "/metrics")[1]
            self.assertRegex(metrics, r"(?m)^herdgate_requests_total\S* [1-9]")


class Kubernetes(DeployTest):
    def setUp(self):
        super().setUp()
        manifest = (ROOT / "docker/kubernetes.yaml").read_text()
        documents = {document["kind"]: document for document in yaml.safe_load_all(manifest)}
        self.settings = documents["ConfigMap"]["data"]["herdgate.yaml"]
        self.service = documents["Service"]["spec"]
        self.pod = documents["Deployment"]["spec"]["template"]["spec"]
        self.api, self.sidecar = self.pod["containers"]

    def test_ports_and_timeouts_are_consistent(self):
        ports = {port["name"]: f":{port['containerPort']}" for port in self.sidecar["ports"]}
        environment = {variable["name"]: variable.get("value") for variable in self.sidecar["env"]}
        self.assertEqual(ports[self.service["ports"][0]["targetPort"]], environment["HERDGATE_LISTEN"])
        for probe in ("readinessProbe", "livenessProbe"):
            self.assertEqual(ports[self.sidecar[probe]["httpGet"]["port"]], environment["HERDGATE_ADMIN"])
        api_stop_delay = self.api["lifecycle"]["preStop"]["sleep"]["seconds"]
        self.assertLessEqual(get_drain_seconds(yaml.safe_load(self.settings)), api_stop_delay)
        self.assertLess(api_stop_delay, self.pod["terminationGracePeriodSeconds"])

    def test_the_sidecar_serves_requests_and_responds_to_probes(self):
        secrets = next(mount["mountPath"] for mount in self.sidecar["volumeMounts"] if mount["name"] == "secrets")
        text = self.settings.replace(secrets, os.fspath(self.directory)).replace(":3000", f":{self.start_api()}")
        text = re.sub(r"(?m)^redis:\n", "redis:\n  timeout: 5s\n", text)  # CPU load must not cause a Redis timeout.
        self.write_file("admin-token", "test-token")
        environment = {**LOOPBACK, "HERDGATE_REDIS": f"redis://127.0.0.1:{self.start_redis('--save', '')}"}
        proxy = self.start_process(
            HERDGATE, "--config", self.write_file("herdgate.yaml", text), environment=environment
        )
        port, admin = proxy.get_port("listening on"), proxy.get_port("admin on")

        def get_probe_statuses():
            paths = (self.sidecar[probe]["httpGet"]["path"] for probe in ("readinessProbe", "livenessProbe"))
            return [send_request(connect(admin), path, headers={"Host": "pod.invalid:9180"})[0] for path in paths]

        self.assertEqual(get_probe_statuses(), [200, 200])
        self.assertEqual([purge_all(admin, "wrong"), purge_all(admin, "test-token")], [401, 200])
        proxy.terminate()
        proxy.wait_for_log("draining")
        self.assertEqual(get_probe_statuses(), [503, 200])
        self.assertEqual(send_request(connect(port))[0], 200)
        self.assertEqual(proxy.wait(TIMEOUT_SECONDS), 0)
