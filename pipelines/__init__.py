"""Sources, storage, assets, the registry, reports and the command line."""

from pipelines.environment import quiet_libraries

quiet_libraries()
