"""What tests of several subjects share: back ends, cases drawn at random, and oracles."""
