from falcc_db.training.estimator import FalccClassifier, load
