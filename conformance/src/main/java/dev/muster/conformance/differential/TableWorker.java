package dev.muster.conformance.differential;

import com.google.gson.Gson;
import dev.muster.conformance.differential.play.Board;
import dev.muster.conformance.differential.play.Fixtures;
import dev.muster.conformance.differential.play.Move;
import dev.muster.conformance.differential.play.Player;
import dev.muster.cuda.CudaBackend;
import dev.muster.harness.worker.Parent;
import java.util.ArrayList;
import java.util.List;

/** A real process at a {@link RealTable}. */
final class TableWorker {
  /** Moves to play, which are this process's {@code first} of a sequence, or go on with one. */
  record Request(boolean first, List<Move> moves, Board board) {}

  record Reply(List<String> answers, Board board) {}

  static final Gson JSON = new Gson();

  private TableWorker() {}

  public static void main(String[] arguments) throws InterruptedException {
    Parent parent = Parent.connect();
    Fixtures fixtures = new Fixtures(CudaBackend.platform());
    Player player = new Player(fixtures);
    while (true) {
      Request request = JSON.fromJson(parent.receive(), Request.class);
      if (request.first()) {
        player = new Player(fixtures);
      }
      List<String> answers = new ArrayList<>();
      for (Move move : request.moves()) {
        answers.add(player.play(move, request.board()));
      }
      parent.send(JSON.toJson(new Reply(answers, request.board())));
    }
  }
}
