/** A client for seqd, which gives every key strictly increasing IDs. Start at {@link io.seqd.client.SeqdClient}. */
package io.seqd.client;
