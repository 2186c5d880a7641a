model_id: minilm
kind: ml
name: all-MiniLM-L6-v2, as a nearest-centroid classifier
aliases:
- Xenova/all-MiniLM-L6-v2
weights: open
licence: Apache-2.0
settings:
  batch_size: 1
settings_why:
  batch_size: the int8 build's answers depend on what else is in the batch
deployments:
- id: fp32
  where: local
  in_process: true
  revision: 751bff37182d3f1213fa05d7196b954e230abad9
  precision: fp32
  endpoint:
    provider: onnx
    model: Xenova/all-MiniLM-L6-v2
- id: int8
  where: local
  in_process: true
  revision: 751bff37182d3f1213fa05d7196b954e230abad9
  precision: int8
  endpoint:
    provider: onnx
    model: Xenova/all-MiniLM-L6-v2
