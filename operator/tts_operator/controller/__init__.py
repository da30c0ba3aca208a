"""The running operator: watches, a work queue, and the writes that carry a plan out."""
