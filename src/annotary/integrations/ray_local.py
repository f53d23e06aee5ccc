"""Start a Ray on this machine that speaks to nothing outside it."""

import os
from typing import Any
from unittest.mock import patch

import ray
from ray._private import ray_constants
from ray._private.node import Node


def start_local(**settings: Any) -> None:
    """It listens on loopback alone, since Ray runs the code of whoever connects.

    Without the dashboard, Ray's API server has only its usage module, which asks the clouds'
    metadata addresses where it runs even when statistics are off. No setting leaves it out.
    """
    os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
    with (
        patch.object(Node, "start_api_server"),
        patch.object(ray_constants, "ENABLE_RAY_CLUSTER", False),
        patch.dict(os.environ, {ray_constants.ENABLE_RAY_CLUSTERS_ENV_VAR: "0"}),
    ):
        ray.init("local", include_dashboard=False, **settings)
