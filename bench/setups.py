"""The server settings that a workload requires, and their form in each server's config."""

import subprocess
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Setup:
    cache_mib: int = 64
    max_object_mib: int = 8
    max_connections: int = 400
    threads: int = 1
    routes: int = 0  # The last is the one that matches.
    variants: int = 0
    tls: bool = False
    unix_origin: bool = False
    access_log: bool = False
    ttl: bool = False

    def write_files(self, directory: Path) -> None:
        if self.routes:
            (directory / "routes.map").write_text(
                "".join(f"{prefix} {prefix}\n" for prefix in self.get_route_prefixes())
            )
        if self.tls:
            key = ("-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-keyout", "cert.pem.key")
            names = ("-subj", "/CN=bench", "-addext", "subjectAltName=IP:127.0.0.1")
            command = ["openssl", "req", "-x509", *key, *names, "-out", "cert.pem"]
            subprocess.run(command, cwd=directory, capture_output=True, check=True)

    def get_route_prefixes(self) -> list[str]:
        return [f"/api/resource{number}/" for number in range(1, self.routes + 1)]

    def get_template_values(self, directory: Path, origin: str) -> dict[str, object]:
        """Returns the template variables for the files in config/. `origin` is host:port or unix:/path."""
        cert, key, prefixes = directory / "cert.pem", directory / "cert.pem.key", self.get_route_prefixes()
        routes = ", ".join(f'{{path: "{prefix}{{id}}/*"}}' for prefix in prefixes)
        return {
            "cache_mib": self.cache_mib,
            "max_object_bytes": self.max_object_mib * 2**20,
            "max_connections": self.max_connections,
            "threads": self.threads,
            "origin": origin,
            "herdgate_origin": origin if self.unix_origin else f"http://{origin}",
            "herdgate_tls": f"tls: {{cert: {cert}, key: {key}}}" * self.tls,
            "herdgate_access_log": self.access_log,
            "herdgate_defaults": "defaults: {ttl: 1h, share: per_user}" * self.ttl,
            "herdgate_routes": f"routes: [{routes}]" * bool(prefixes),
            "haproxy_origin": origin.removeprefix("unix:"),
            "haproxy_tls": f"ssl crt {cert}" * self.tls,
            "haproxy_vary": f"process-vary on\n    max-secondary-entries {self.variants + 1}" * bool(self.variants),
            "haproxy_routes": "http-request set-var(txn.route) path,map_beg(routes.map)" * bool(prefixes),
            "nginx_connections": 2 * self.max_connections,
            "nginx_listen": "ssl" * self.tls + " reuseport" * (self.threads > 1),
            "nginx_tls": f"ssl_certificate {cert}; ssl_certificate_key {key}; ssl_protocols TLSv1.3;" * self.tls,
            "nginx_sendfile": "off" if self.tls else "on",
            "nginx_open_files": 1000 + self.variants,
            "nginx_routes": "\n".join(
                f"location {prefix} {{ proxy_pass http://origin; open_file_cache max=1000; }}" for prefix in prefixes
            ),
        }
