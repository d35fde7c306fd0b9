import pytest


@pytest.fixture(scope="session")
def client():
    """A user's own client. Its two workers are threads, which costs no start-up."""
    from distributed import Client, LocalCluster

    settings = {"n_workers": 2, "threads_per_worker": 1, "processes": False, "protocol": "tcp"}
    with (
        LocalCluster(host="127.0.0.1", dashboard_address="127.0.0.1:0", **settings) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        yield client
