"""PyIceberg catalogs for a server's two protocols."""

from pyiceberg.catalog.hive import HiveCatalog
from pyiceberg.catalog.rest import RestCatalog

from harness.server import Skep


def rest_catalog(server: Skep, **properties: str) -> RestCatalog:
    return RestCatalog("rest", uri=server.rest_uri, **properties)


def hive_catalog(server: Skep, **properties: str) -> HiveCatalog:
    return HiveCatalog("hive", uri=server.thrift_uri, **properties)
