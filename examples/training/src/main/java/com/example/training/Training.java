package com.example.training;

import static dev.muster.DataType.FLOAT64;
import static dev.muster.ReduceOp.SUM;

import dev.muster.Buffer;
import dev.muster.Communicator;
import java.lang.foreign.MemorySegment;
import java.util.Random;

/** Logistic regression by gradient descent. Each rank has a share of the samples. */
public final class Training {
  /** The weights that label the samples, whose direction training should find. */
  static final double[] TRUTH = {2, -1, 0.5, 0};

  private static final int SAMPLES = 600;
  private static final int STEPS = 50;

  private Training() {}

  /** Trains, and gives the weights, which are the same on every rank. */
  public static double[] train(Communicator comm) {
    double[] weights = new double[TRUTH.length];
    try (Buffer shared = comm.allocate((long) weights.length * Double.BYTES)) {
      for (int step = 0; step < STEPS; step++) {
        double[] gradient = new double[weights.length];
        for (int sample = comm.rank(); sample < SAMPLES; sample += comm.size()) {
          addGradient(gradient, weights, features(sample));
        }

        shared.write(0, MemorySegment.ofArray(gradient));
        comm.allReduce(shared, shared, gradient.length, FLOAT64, SUM, comm.stream());
        comm.await(comm.stream());
        shared.read(0, MemorySegment.ofArray(gradient));

        for (int i = 0; i < weights.length; i++) {
          weights[i] -= gradient[i] / SAMPLES;
        }
      }
    }
    return weights;
  }

  private static void addGradient(double[] gradient, double[] weights, double[] features) {
    double label = dot(TRUTH, features) > 0 ? 1 : 0;
    double error = 1 / (1 + StrictMath.exp(-dot(weights, features))) - label;
    for (int i = 0; i < gradient.length; i++) {
      gradient[i] += error * features[i];
    }
  }

  private static double[] features(int sample) {
    return new Random(sample * 0x9E3779B97F4A7C15L).doubles(TRUTH.length, -1, 1).toArray();
  }

  private static double dot(double[] a, double[] b) {
    double sum = 0;
    for (int i = 0; i < a.length; i++) {
      sum += a[i] * b[i];
    }
    return sum;
  }
}
