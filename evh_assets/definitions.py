"""What `dagster dev` and `dagster job execute -m evh_assets.definitions` load."""

import gc

import dagster as dg

from evh_assets.defs.build import evh_definitions, executor

# Thousands of assets are built here and kept, and collecting after every few costs a quarter more.
gc.set_threshold(100_000)
defs = dg.Definitions.merge(evh_definitions(), dg.Definitions(executor=executor()))
