# The mood of messages to a help desk: 8 training and 25 test rows for each of four classes.
# The rows were made for this project. They are model-written and model-labelled.
train: train.csv
test: test.csv
