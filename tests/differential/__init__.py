"""Sends the same random calls to Skep and to Hive's metastore, and compares what they answer and leave on disk.

| Module | Job |
|---|---|
| `pair` | Sends one call to both servers, and records how they differ |
| `replies` | Takes out of a reply what may differ: times, ids and orders |
| `deliberate` | The differences that are meant |
| `episode` | One random sequence: its names, its tables, and the ways to name them wrongly |
| `run` | Turns a seed into episodes |
| The others | The steps of one subject |
"""
