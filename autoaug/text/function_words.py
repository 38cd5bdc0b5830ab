"""English words that carry grammar, and that no word from a table or a space of vectors can stand for."""

_FUNCTION_WORDS = """
a an the this that these those i me my mine you your he him his she her it its we us our they them their who whom
whose what which when where why how am is are was were be been being have has had having do does did done doing can
could will would shall should may might must ought and or but if so as than then because while though of in on at by
for to from with about into over under up down out off above below through after before between against all any some
each every both few more most less least much many other such own same too very just only even still yet also here
there now well like one two three four five six seven eight nine ten hundred thousand million billion first second
third yes please thanks ca wo don won going get got
"""
FUNCTION_WORDS = frozenset(_FUNCTION_WORDS.split())
