config_id: tickets_minilm_int8
dataset_id: tickets
model_record: minilm
deployment: int8
scorer: label
params:
  examples_file: ticket_examples.csv
