"""What a table means, whether it is a file or a data frame.

    columns ─ rows ─ survey ─ checks ─ arranging ─ messages

Each column gets a role, and the rows become arrays. The survey sees them all before any is played, and the checks
refuse a table that is not a row a round. The rows are then put in order and in shape, and become messages.
"""
