package dev.muster.core.network;

/** Makes proofs that only a holder of the id's secret can make. */
public interface Signer {
  /** The length of a proof. */
  int PROOF_BYTES = 32;

  byte[] sign(String role, byte[] message);
}
