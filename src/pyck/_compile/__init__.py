"""Turns a graph of nodes into a program, and keeps the programs."""
