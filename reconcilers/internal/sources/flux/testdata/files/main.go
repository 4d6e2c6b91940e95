// Command files serves /data on the source-controller's port. It runs in a Pod.
package main

import (
	"log"
	"net/http"
)

func main() { log.Fatal(http.ListenAndServe(":9090", http.FileServer(http.Dir("/data")))) }
