config_id: tickets_minilm_fp32
dataset_id: tickets
model_record: minilm
deployment: fp32
scorer: label
params:
  examples_file: ticket_examples.csv
