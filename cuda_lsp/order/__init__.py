"""Happens-before, for threads and for streams.

An agent does its events in program order: a thread, a stream, or the host. An event may release what its agent has seen
to an object, such as a barrier or a CUDA event, and a later one may acquire it from there. One event happens before
another if a chain of such edges leads from the first to the second. Two accesses race if they touch the same bytes, one
of them writes, and neither happens before the other.

Threads and streams share this definition, and no code. The agents of a block are known and many, and its edges are
certain, so they are ordered in bulk. On the host an edge holds only under a path condition, two handles may be one
stream, and few pairs are asked about, so `streams/` propagates a condition forwards from one piece of work at a time.
"""
