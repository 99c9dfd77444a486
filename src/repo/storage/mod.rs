//! Writing objects and refs, and moving them between clones.
