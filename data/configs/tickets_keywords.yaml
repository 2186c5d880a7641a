config_id: tickets_keywords
dataset_id: tickets
model_record: keywords
deployment: local
scorer: label
params:
  default: bug
  keywords:
    billing: [invoice, charge, refund, pay, price, bill, card, receipt]
    bug: [crash, error, broken, freez, fail, wrong, blank]
    account: [password, login, log in, sign, account, profile, admin, verif]
    shipping: [deliver, parcel, package, order, courier, track, ship]
    feature: [would, wish, add, support, idea, suggest, roadmap]
