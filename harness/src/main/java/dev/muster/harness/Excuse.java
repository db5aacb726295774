package dev.muster.harness;

/** A case in which a rank cannot know whose fault a failure is. A sweep counts each use of one. */
public enum Excuse {
  /** The rank was itself stalled, late or cut off, and found the others gone. */
  FOUND_OTHERS_GONE,
  /** A stalled rank held the lock of the socket directory, which does not tell who holds it. */
  LOCK_HELD,
  /** An outsider took or removed the job's socket names. */
  NAMES_TAKEN,
  /** A process whose plugin or RDMA device did not start chose another network than its peers. */
  OTHER_NETWORK,
  /** A connection broke between two live hosts, and the rank names the end that those two chose. */
  EITHER_END,
  /** A second fault stopped the news of the first, so the rank named one that had left for it. */
  NEWS_STOPPED,
  /** A rank was held up by another's call on a backend that they share, or failed to close it. */
  SHARED_BACKEND,
  /** Ranks named different ranks that one fault struck together, such as those of one process. */
  STRUCK_TOGETHER,
  /** Ranks named different ranks, each of which had a fault of its own. */
  SEVERAL_FAULTS,
  /** The rank joined a second time, and those that had failed before never came. */
  JOINED_AGAIN,
  /** The failure was noticed at the time-out, since nobody who survived had met the rank yet. */
  NOT_YET_MET
}
