/**
 * {@code muster bench}: times bring-up, close and operations as {@code bench/peers.cu} times
 * NCCL's.
 */
@NullMarked
package dev.muster.cli.bench;

import org.jspecify.annotations.NullMarked;
