"""From a Python function to Brook text, for one list of argument types.

It begins at `entry`. `kinds` and `values` are what expressions have and are. `function` walks
statements and `expressions` the rest, with `variables` for what they assign, and `operators`,
`library` and `helpers` for what they call. `program` collects the text, and `source` finds a
function's tree and what its names refer to.
"""
