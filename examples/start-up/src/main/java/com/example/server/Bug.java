package com.example.server;

/**
 * A mistake to plant in the {@link Server}. On a quiet GPU, each usually gives the right result.
 */
public enum Bug {
  /** The server is correct. */
  NONE,
  /** The kernel's stream does not wait for the upload of its input. */
  LAUNCH_BEFORE_UPLOAD,
  /** One stream clears the output while the kernel writes it on another. */
  CLEAR_ON_ANOTHER_STREAM,
  /** The all-reduce's stream does not wait for the kernel. */
  ALL_REDUCE_BEFORE_KERNEL,
  /** The host reads the sum without waiting for the all-reduce. */
  READ_BEFORE_AWAIT,
  /** The pinned staging memory is not freed when the upload of the weights fails. */
  LEAK_ON_ERROR,
  /** A rank that fails before it joins does not tell its peers. */
  SILENT_FAILURE
}
