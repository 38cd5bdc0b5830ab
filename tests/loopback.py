"""A real Ray cluster that listens and connects on 127.0.0.1 alone, for the tests and the benchmarks."""

import os
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch


@contextmanager
def loopback_cluster():
    """With no nodes yet. Enter it before anything imports Ray, which reads its environment on import."""
    # Ray's socket paths are limited to 107 bytes, so the folder must be short.
    with TemporaryDirectory(dir="/tmp", prefix="ray.", ignore_cleanup_errors=True) as home:
        # Without this file, a head node asks cloud metadata addresses which provider it is on.
        (Path(home) / "ray_bootstrap_config.yaml").write_text("{}")
        environment = {
            "HF_HOME": os.environ.get("HF_HOME", str(Path.home() / ".cache/huggingface")),
            "HF_HUB_OFFLINE": "1",
            "HOME": home,
            "RAY_TMPDIR": home,
            "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
            # By default, workers give way to whatever else runs on the machine.
            "RAY_worker_niceness": "0",
            "RAY_USAGE_STATS_ENABLED": "0",
            "RAY_USAGE_STATS_REPORT_URL": "http://127.0.0.1:9/",
        }
        with patch.dict(os.environ, environment):
            os.environ.pop("RAY_ADDRESS", None)
            from ray._private.ray_constants import ENABLE_RAY_CLUSTER
            from ray.cluster_utils import Cluster

            assert not ENABLE_RAY_CLUSTER, "Ray was imported too early, and would listen on a routable address"
            cluster = Cluster()
            try:
                yield cluster
            finally:
                cluster.shutdown()


def add_node(cluster, cpus, **options):
    head = {} if cluster.head_node else {"include_dashboard": False}
    return cluster.add_node(
        num_cpus=cpus, node_ip_address="127.0.0.1", object_store_memory=300_000_000, **head, **options
    )
