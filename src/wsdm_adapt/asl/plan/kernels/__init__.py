"""The array code that plans run.

frame                one execution, and the values that enter and leave it
coded                a value for every session, held by class of session
counting             counts of viewers and co-visits
across, distances    sums of a formula over all sessions or all nodes
ranking              the top k
cells                tracking variables as arrays
"""
