"""What `dagster dev` and `dagster job execute -m evh_assets.definitions` load."""

import dagster as dg

from evh_assets.defs.build import evh_definitions, executor

defs = dg.Definitions.merge(evh_definitions(), dg.Definitions(executor=executor()))
