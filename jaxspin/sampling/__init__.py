"""Equilibrium: draws at one temperature, and thermodynamics at many.

api, samples                the call `sample` and its result
thermodynamics, curves      the call `thermodynamics` and its result
estimates, diagnosis        intervals, and whether to trust them
ladder, melting             which temperatures to pass through
tempering, populations      the two methods
forms, moves, stiffness     what both do to their replicas
energies                    energy differences that no offset can round away
"""
