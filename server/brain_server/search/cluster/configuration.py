"""The cluster's own settings, as far as they bear on Brain."""

from brain_server.search.cluster.connection import BusyError, Cluster, ClusterError, Json

_INSIGHTS = "search.insights.top_queries."
_EXCLUDED = _INSIGHTS + "excluded_indices"
_OUR_INDEXES = "brain-*"
_AWARENESS = "cluster.routing.allocation.awareness."
_FEWEST_COPIES = 2


def read_configuration(cluster: Cluster) -> Json:
    """Every setting that is in force, by its dotted name."""
    reply = cluster.request("GET", "/_cluster/settings", include_defaults="true", flat_settings="true")
    configuration: Json = reply["defaults"] | reply["persistent"] | reply["transient"]
    return configuration


def keep_searches_private(cluster: Cluster) -> None:
    """Have Query Insights leave Brain's indexes out. It would keep the words of searches for a week.

    Raises:
        ClusterError: It is recording and cannot be told to stop, so no search may be sent.
    """
    if not _records_searches(configuration := read_configuration(cluster)):
        return
    excluded = [*_listed(configuration.get(_EXCLUDED)), _OUR_INDEXES]
    try:
        cluster.request("PUT", "/_cluster/settings", {"persistent": {_EXCLUDED: excluded}})
    except BusyError:
        raise
    except ClusterError as error:
        raise _not_private() from error
    if _records_searches(read_configuration(cluster)):  # a transient setting overrules ours
        raise _not_private()


def most_replicas(configuration: Json) -> int:
    """One; or where the cluster demands the same number of copies in each zone, a copy for each."""
    copies = _FEWEST_COPIES
    if configuration.get(_AWARENESS + "balance") == "true":
        for attribute in _listed(configuration.get(_AWARENESS + "attributes")):
            zones = _listed(configuration.get(f"{_AWARENESS}force.{attribute}.values"))
            copies = max(copies, len(zones))
    return copies - 1


def _records_searches(configuration: Json) -> bool:
    metrics = ("latency", "cpu", "memory")
    is_on = any(configuration.get(f"{_INSIGHTS}{metric}.enabled") == "true" for metric in metrics)
    return is_on and _OUR_INDEXES not in _listed(configuration.get(_EXCLUDED))


def _not_private() -> ClusterError:
    return ClusterError.because(
        f"would keep the words of searches in Query Insights. Add {_OUR_INDEXES} to its setting {_EXCLUDED}, "
        "or turn top queries off"
    )


def _listed(value: str | list[str] | None) -> list[str]:
    """A list comes back in the form that it was set in, which may be with commas."""
    items = value.split(",") if isinstance(value, str) else value or []
    return [item.strip() for item in items if item.strip()]
