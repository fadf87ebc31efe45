import * as vscode from "vscode";

export const SELECTOR = ["cuda-cpp", "cpp", "c"].flatMap((language) =>
  ["file", "untitled"].map((scheme) => ({ language, scheme })),
);

// Only decides whether the server is worth starting: the server judges each file for itself.
const SIGNS_OF_CUDA = /<<<(?!<)|\b(__global__|__device__|cuda[A-Z_]\w|CUDA_|C10_|Kokkos::|KOKKOS_)/;

export function holdsCuda(document: vscode.TextDocument): boolean {
  return (
    vscode.languages.match(SELECTOR, document) > 0 &&
    (document.languageId === "cuda-cpp" || SIGNS_OF_CUDA.test(document.getText()))
  );
}
