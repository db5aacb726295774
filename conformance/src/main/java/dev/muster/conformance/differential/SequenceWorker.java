package dev.muster.conformance.differential;

import com.google.gson.Gson;
import dev.muster.conformance.differential.play.Fixtures;
import dev.muster.conformance.differential.play.Mailbox;
import dev.muster.conformance.differential.play.MoveRunner;
import dev.muster.conformance.differential.play.Turn;
import dev.muster.cuda.CudaBackend;
import dev.muster.harness.worker.Parent;
import java.util.ArrayList;
import java.util.List;

/** A real process at a {@link RealSequenceRunner}. */
final class SequenceWorker {
  /** Moves to play, which are this process's {@code first} of a sequence, or go on with one. */
  record Request(boolean first, List<Turn> moves, Mailbox mailbox) {}

  record Reply(List<String> answers, Mailbox mailbox) {}

  static final Gson JSON = new Gson();

  private SequenceWorker() {}

  public static void main(String[] arguments) throws InterruptedException {
    Parent parent = Parent.connect();
    Fixtures fixtures = new Fixtures(CudaBackend.platform());
    MoveRunner runner = new MoveRunner(fixtures);
    while (true) {
      Request request = JSON.fromJson(parent.receive(), Request.class);
      if (request.first()) {
        runner = new MoveRunner(fixtures);
      }
      List<String> answers = new ArrayList<>();
      for (Turn move : request.moves()) {
        answers.add(runner.play(move, request.mailbox()));
      }
      parent.send(JSON.toJson(new Reply(answers, request.mailbox())));
    }
  }
}
