"""What runs inside the sandbox. It imports only the standard library.

The answer and its tests each have a process. Plain values cross as copies, and any other object as a
mirror that passes on what is done to it. So the answer cannot reach the tests, nor what they compare with.
"""
