package main

import (
	"archive/zip"
	"errors"
	"os"

	"github.com/rogpeppe/go-internal/testscript"
)

// iceberg WRITER FOLDER unpacks the Iceberg tables that pyiceberg or trino wrote.
func iceberg(ts *testscript.TestScript, _ bool, args []string) {
	archive, err := zip.OpenReader("../../internal/format/iceberg/testdata/" + args[0] + ".zip")
	ts.Check(err)
	ts.Check(errors.Join(os.CopyFS(ts.MkAbs(args[1]), archive), archive.Close()))
}
