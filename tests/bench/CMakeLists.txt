# Benchmarks are built with the tests, but are not tests: nothing here has a time limit to meet.
