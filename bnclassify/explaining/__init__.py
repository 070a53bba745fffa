"""Why an answer is what it is: weights of evidence, next questions, sensitivity and decisions."""
