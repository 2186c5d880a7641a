model_id: keywords
kind: baseline
name: Keyword baseline
aliases:
- keywords
weights: open
deployments:
- id: local
  where: local
  in_process: true
  endpoint:
    provider: keywords
