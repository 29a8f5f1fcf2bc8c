"""Eight products in two worker processes, of Dask or of one of joblib's backends."""

import sys

import numpy as np

ORDER = 200


def square(scale):
    a = np.full((ORDER, ORDER), float(scale))
    return np.unique(a @ a).tolist()


def on_dask(scales):
    from distributed import Client, LocalCluster

    local = {"host": "127.0.0.1", "dashboard_address": None, "worker_dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=2, threads_per_worker=2, **local) as cluster, Client(cluster) as client:
        return client.gather(client.map(square, scales))


def on_joblib(scales, backend):
    from joblib import Parallel, delayed

    return Parallel(n_jobs=2, backend=backend)(map(delayed(square), scales))


if __name__ == "__main__":
    pool, scales = sys.argv[1], range(8)
    squares = on_dask(scales) if pool == "dask" else on_joblib(scales, pool)
    assert squares == [[ORDER * scale**2] for scale in scales]
