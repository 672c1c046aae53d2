"""The systemd units, sd_notify, socket activation and resource limits."""

import contextlib
import ctypes
import os
import re
import signal
import socket
import ssl
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPSConnection
from pathlib import Path

from support import (
    HERDGATE,
    ROOT,
    TIMEOUT_SECONDS,
    DeployTest,
    connect,
    is_listening,
    purge_all,
    send_request,
    wait_until,
)

SERVICE = ROOT / "systemd/herdgate.service"
# Passes standard input as an activated socket.
PASS_STDIN = ("sh", "-c", 'LISTEN_PID=$$ LISTEN_FDS=1 exec "$@" 3<&0 </dev/null', "sh")


class Units(DeployTest):
    def test_systemd_analyze_verifies_the_units(self):
        service = self.write_file(SERVICE.name, SERVICE.read_text().replace("/usr/bin/herdgate", HERDGATE))
        sockets = self.write_file("herdgate.socket", SERVICE.with_suffix(".socket").read_text())
        self.assertNotIn("herdgate", self.run_command("systemd-analyze", "verify", "--man=no", service, sockets))

    def test_the_exposure_is_low(self):
        report = self.run_command("systemd-analyze", "security", "--offline=true", SERVICE)
        self.assertLessEqual(float(re.search(r"Overall exposure level for \S+ ([\d.]+)", report)[1]), 1.5)


class SupervisorTest(DeployTest):
    def setUp(self):
        super().setUp()
        self.api = self.start_api()

    def prepare_command(self, listen="127.0.0.1:0", admin="{listen: '127.0.0.1:0'}", threads="2"):
        text = f"origin: http://127.0.0.1:{self.api}\nlisten: {listen}\nadmin: {admin}\nthreads: {threads}\n"
        return HERDGATE, "--config", self.write_file("herdgate.yaml", text)

    def bind_notify_socket(self, name):
        listener = self.enterContext(socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM))
        listener.bind(re.sub("^@", "\0", name))
        listener.settimeout(TIMEOUT_SECONDS)
        return listener

    def create_listener(self):
        listener = self.enterContext(socket.create_server(("127.0.0.1", 0)))
        return listener, listener.getsockname()[1]


class Notifications(SupervisorTest):
    def test_start_reload_and_stop_send_notifications(self):
        for name in (str(self.directory / "notify"), f"@{self.directory}"):
            with self.subTest(name):
                notify_socket = self.bind_notify_socket(name)
                proxy = self.start_process(*self.prepare_command(), environment={"NOTIFY_SOCKET": name})
                self.assertEqual(notify_socket.recv(999), b"READY=1\nSTATUS=Serving")
                self.assertEqual(send_request(connect(proxy.get_port("listening on")))[0], 200)
                for threads, status in (("invalid", b"the last reload failed"), ("2", b"STATUS=Serving")):
                    self.prepare_command(threads=threads)
                    start_usec = time.monotonic_ns() // 1000
                    proxy.send_signal(signal.SIGHUP)
                    timestamp = re.fullmatch(rb"RELOADING=1\nMONOTONIC_USEC=(\d+)", notify_socket.recv(999))[1]
                    self.assertTrue(start_usec <= int(timestamp) <= time.monotonic_ns() // 1000)
                    self.assertRegex(notify_socket.recv(999), b"^READY=1\n.*" + status + b"$")
                proxy.terminate()
                self.assertRegex(notify_socket.recv(999), b"^STOPPING=1\n.*\nEXTEND_TIMEOUT_USEC=10000000$")
                self.assertEqual(proxy.wait(TIMEOUT_SECONDS), 0)

    def test_a_missing_notify_socket_is_a_warning(self):
        proxy = self.start_process(
            *self.prepare_command(), environment={"NOTIFY_SOCKET": str(self.directory / "missing")}
        )
        proxy.wait_for_log("cannot notify systemd at .*missing: No such file")
        self.assertEqual(send_request(connect(proxy.get_port("listening on")))[0], 200)

    def test_one_blocked_worker_stops_watchdog_notifications(self):
        name = str(self.directory / "notify")
        notify_socket = self.bind_notify_socket(name)
        proxy = self.start_process(
            *self.prepare_command(), environment={"NOTIFY_SOCKET": name, "WATCHDOG_USEC": "200000"}
        )
        self.assertRegex(notify_socket.recv(999), b"^READY=1")
        self.assertEqual([notify_socket.recv(999) for _ in range(3)], [b"WATCHDOG=1"] * 3)
        with suspend_thread(get_worker_thread_ids(proxy)[-1]):
            drain_notifications(notify_socket)
            time.sleep(0.6)  # 3 watchdog timeouts, or 12 checks. The worker may have responded to the last check.
            self.assertLessEqual(len(drain_notifications(notify_socket)), 1)
            proxy.wait_for_log("watchdog is not being notified: 1 of 2 worker threads")
        self.assertEqual([notify_socket.recv(999) for _ in range(3)], [b"WATCHDOG=1"] * 3)

    def test_variables_for_another_process_are_ignored(self):
        name, other_pid = str(self.directory / "notify"), str(os.getpid())
        notify_socket = self.bind_notify_socket(name)
        environment = {"WATCHDOG_USEC": "1000", "WATCHDOG_PID": other_pid, "LISTEN_FDS": "1", "LISTEN_PID": other_pid}
        proxy = self.start_process(*self.prepare_command(), environment={"NOTIFY_SOCKET": name, **environment})
        self.assertEqual(send_request(connect(proxy.get_port("listening on")))[0], 200)
        proxy.terminate()
        self.assertEqual([notify_socket.recv(999).split()[0] for _ in range(2)], [b"READY=1", b"STOPPING=1"])

    def test_a_credential_is_the_admin_token(self):
        self.assertIn("LoadCredential=herdgate.admin-token\n", SERVICE.read_text())
        self.write_file("herdgate.admin-token", "test-token\n")
        admin = "{listen: '127.0.0.1:0', token_file: '${CREDENTIALS_DIRECTORY:-/etc/credstore}/herdgate.admin-token'}"
        proxy = self.start_process(
            *self.prepare_command(admin=admin), environment={"CREDENTIALS_DIRECTORY": str(self.directory)}
        )
        self.assertEqual(
            [purge_all(proxy.get_port("admin on"), token) for token in ("wrong", "test-token")], [401, 200]
        )


class Activation(SupervisorTest):
    def test_restarts_under_load_refuse_no_connection(self):
        port, unused_port, path, pids = (
            self.reserve_port(),
            self.reserve_port(),
            self.directory / "socket",
            self.directory / "pids",
        )
        # systemd-socket-activate runs its command once, so this loop keeps the sockets open as systemd would.
        run_once = self.write_file("run_once", f'echo $$ >>{pids}; LISTEN_PID=$$ exec setpriv --pdeathsig KILL "$@"')
        loop = ("sh", "-c", f'for run in 1 2 3 4; do sh {run_once} "$@" || exit; done', "sh")
        command = self.prepare_command(listen=f"127.0.0.1:{unused_port}")
        supervisor = self.start_process(
            "systemd-socket-activate", "-l", f"127.0.0.1:{port}", "-l", path, *loop, *command
        )
        supervisor.wait_for_log("Listening on .* as 4")
        statuses, stop_event = [], threading.Event()

        def run_client():
            while not stop_event.is_set() and len(statuses) < 200_000:
                statuses.append(send_request(connect(port))[0])
                stop_event.wait(0.005)

        with ThreadPoolExecutor() as pool:
            futures = [pool.submit(run_client) for _ in range(4)]
            try:
                for run in range(1, 5):
                    supervisor.wait_for_log(f"(?s)(herdgate is ready.*?){{{run}}}")
                    expected_count = len(statuses) + 50
                    wait_until("more responses", lambda expected_count=expected_count: len(statuses) >= expected_count)
                    if run < 4:
                        os.kill(int(pids.read_text().split()[-1]), signal.SIGTERM)
            finally:
                stop_event.set()
            for future in futures:
                future.result()
        self.assertEqual(set(statuses), {200})

        unix_connection = connect(port)
        unix_connection.sock = socket.socket(socket.AF_UNIX)
        unix_connection.sock.connect(str(path))
        self.assertEqual(send_request(unix_connection)[0], 200)
        self.assertFalse(is_listening(unused_port))
        supervisor.wait_for_log(f"listen names 127.0.0.1:{unused_port}, but systemd's sockets replace it")

    def test_a_connection_stays_in_the_listen_backlog_across_a_restart(self):
        listener, port = self.create_listener()
        first = self.start_process(*PASS_STDIN, *self.prepare_command(), stdin=listener)
        self.assertEqual(first.get_port("listening on"), port)
        first.terminate()
        self.assertEqual(first.wait(TIMEOUT_SECONDS), 0)
        queued_connection = connect(port)
        queued_connection.connect()
        self.start_process(*PASS_STDIN, *self.prepare_command(), stdin=listener)
        self.assertEqual(send_request(queued_connection)[0], 200)

    def create_tls_listen_setting(self, address):
        self.cert, key = self.directory / "cert.pem", self.directory / "key.pem"
        request = "openssl req -x509 -newkey ed25519 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
        self.run_command(*request.split(), "-out", self.cert, "-keyout", key)
        return f"{{address: '{address}', tls: {{cert: {self.cert}, key: {key}}}}}"

    def test_tls_comes_from_the_setting_with_the_same_address(self):
        for host in ("127.0.0.1", ""):
            with self.subTest(host):
                listener, port = self.create_listener()
                listen = f"['127.0.0.1:0', {self.create_tls_listen_setting(f'{host}:{port}')}]"
                self.start_process(*PASS_STDIN, *self.prepare_command(listen), stdin=listener)
                tls_context = ssl.create_default_context(cafile=self.cert)
                self.assertEqual(
                    send_request(HTTPSConnection("127.0.0.1", port, timeout=TIMEOUT_SECONDS, context=tls_context))[0],
                    200,
                )

    def test_a_mismatched_address_does_not_disable_tls(self):
        listener, port = self.create_listener()
        proxy = self.start_process(
            *PASS_STDIN, *self.prepare_command(self.create_tls_listen_setting(f"127.0.0.2:{port}")), stdin=listener
        )
        self.assertEqual(proxy.wait(TIMEOUT_SECONDS), 1)
        proxy.wait_for_log(f"socket on 127.0.0.1:{port}, which listen does not name")

    def test_a_datagram_socket_is_refused(self):
        proxy = self.start_process(
            *PASS_STDIN, *self.prepare_command(), stdin=self.bind_notify_socket(str(self.directory / "datagrams"))
        )
        self.assertEqual(proxy.wait(TIMEOUT_SECONDS), 1)
        proxy.wait_for_log("descriptor 3 is not a listening TCP or Unix socket")


class Resources(SupervisorTest):
    def test_threads_follow_affinity(self):
        proxy = self.start_process("taskset", "-c", min(os.sched_getaffinity(0)), *self.prepare_command(threads="auto"))
        proxy.wait_for_log("herdgate is ready")
        self.assertEqual(len(get_worker_thread_ids(proxy)), 1)

    def test_the_descriptor_limit_is_raised(self):
        proxy = self.start_process("prlimit", "--nofile=64:512", *self.prepare_command())
        port = proxy.get_port("listening on")
        clients = [self.enterContext(contextlib.closing(connect(port))) for _ in range(100)]
        for client in clients:
            client.request("GET", "/trending")
        self.assertEqual([client.getresponse().status for client in clients], [200] * 100)
        self.assertGreater(len(list(Path(f"/proc/{proxy.pid}/fd").iterdir())), 100)


def get_worker_thread_ids(proxy):
    threads = Path(f"/proc/{proxy.pid}/task").iterdir()
    return sorted(int(thread.name) for thread in threads if (thread / "comm").read_text() == "herdgate-worker\n")


def drain_notifications(notify_socket):
    messages = []
    notify_socket.setblocking(False)
    with contextlib.suppress(BlockingIOError):
        while True:
            messages.append(notify_socket.recv(999))
    notify_socket.settimeout(TIMEOUT_SECONDS)
    return messages


@contextlib.contextmanager
def suspend_thread(thread_id):
    """Suspends thread `thread_id` of a child process with ptrace."""
    attach, detach, any_thread = 16, 17, 0x40000000
    libc = ctypes.CDLL(None, use_errno=True)
    if libc.ptrace(attach, thread_id, None, None) != 0:
        raise OSError(ctypes.get_errno(), f"cannot attach to worker thread {thread_id}")
    os.waitpid(thread_id, any_thread)
    try:
        yield
    finally:
        libc.ptrace(detach, thread_id, None, None)
